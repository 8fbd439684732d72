# The freestanding runtime: mote::runtime, and its WebAssembly flavours.

file(GLOB_RECURSE MOTE_RUNTIME_SOURCES CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/runtime/*.cpp")
set(MOTE_WARNINGS -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers)
# Results are the same on every target only if no compiler fuses a multiply with an add.
set(MOTE_FLOAT_FLAGS -ffp-contract=off -fno-math-errno)
set(MOTE_RUNTIME_FLAGS ${MOTE_RUNTIME_OPTIMIZATION} ${MOTE_FLOAT_FLAGS} -fno-exceptions -fno-rtti -ffunction-sections
    -fdata-sections -DNDEBUG)

# mote_add_runtime(TARGET FLAG...) builds the runtime as a static library. The flags reach its users too.
function(mote_add_runtime target)
  add_library(${target} STATIC ${MOTE_RUNTIME_SOURCES})
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
  target_compile_options(${target} PRIVATE ${MOTE_RUNTIME_FLAGS} ${MOTE_WARNINGS} PUBLIC ${ARGN})
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/runtime/include>"
                                              "$<INSTALL_INTERFACE:include>")
  target_link_libraries(${target} PRIVATE "$<BUILD_LOCAL_INTERFACE:mote_format>")
  mote_precompile(${target} runtime ${MOTE_RUNTIME_FLAGS})
endfunction()

# mote_add_runtime_flavour(scalar|simd|relaxed) defines mote_runtime_<flavour>, built when something links it.
function(mote_add_runtime_flavour flavour)
  set(flags_scalar)
  set(flags_simd -msimd128)
  set(flags_relaxed -msimd128 -mrelaxed-simd)
  if(NOT TARGET mote_runtime_${flavour})
    mote_add_runtime(mote_runtime_${flavour} ${flags_${flavour}})
    set_target_properties(mote_runtime_${flavour} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endfunction()

if(EMSCRIPTEN)
  # Every page downloads the runtime, so only the arithmetic is built for speed. The kernels named here spend their time
  # in loops that are vectorised by hand, which the compiler would only make longer.
  set(rolled -fno-vectorize -fno-unroll-loops)
  foreach(source IN LISTS MOTE_RUNTIME_SOURCES)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY "${PROJECT_SOURCE_DIR}/runtime" OUTPUT_VARIABLE name)
    if(name MATCHES "^(core/|trace/|kernels/(require|movement/shape))")
      set_source_files_properties("${source}" PROPERTIES COMPILE_OPTIONS "-Oz;${rolled}")
    elseif(name MATCHES "^kernels/(text/|signal/spectrogram|movement/|elementwise/chain|quantized/strip_dense)"
           OR name MATCHES "^kernels/linear/(conv|plane_conv|pool|operands|panel_formats)[.]"
           OR name MATCHES "^product/(float_panels|float_tile|window)[.]")
      set_source_files_properties("${source}" PROPERTIES COMPILE_OPTIONS "-Os;${rolled}")
    endif()
  endforeach()
  mote_add_runtime_flavour(simd)
  add_library(mote::runtime ALIAS mote_runtime_simd)
else()
  mote_add_runtime(mote_runtime)
  if(CMAKE_CROSSCOMPILING AND NOT UNIX AND NOT WIN32)
    target_compile_options(mote_runtime PRIVATE -fno-threadsafe-statics -Wno-psabi
                           "SHELL:-include \"${PROJECT_SOURCE_DIR}/embedded/library/prelude.h\"")
  endif()
  add_library(mote::runtime ALIAS mote_runtime)
endif()
