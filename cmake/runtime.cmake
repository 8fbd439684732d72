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

# mote_add_wide_flavour(NAME FLAG...) adds a set of kernels that runtime/core/flavours.h chooses among. Renaming the
# namespaces keeps the linker from taking one set's inline functions for another's.
function(mote_add_wide_flavour name)
  set(sources ${MOTE_RUNTIME_SOURCES})
  list(FILTER sources INCLUDE REGEX "/runtime/(kernels|product|math|core/(message|slot_table|step|tensor|type))[/.]")
  # This one slot belongs to the executor.
  file(STRINGS runtime/kernels/slots.def slots REGEX "^MOTE_SLOT")
  list(REMOVE_ITEM slots "MOTE_SLOT(state)")
  list(JOIN slots "\n" slots)
  file(CONFIGURE OUTPUT generated/wide_slots.def CONTENT "${slots}\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS runtime/kernels/slots.def)
  add_library(mote_${name} OBJECT ${sources})
  target_compile_options(mote_${name} PRIVATE ${MOTE_RUNTIME_FLAGS} ${MOTE_WARNINGS} ${ARGN})
  target_compile_definitions(mote_${name} PRIVATE MOTE_WIDE MOTE_SLOTS_FILE="wide_slots.def" mote=mote_${name}
                             flatbuffers=flatbuffers_${name} mote_type_name=mote_${name}_type_name)
  target_link_libraries(mote_${name} PRIVATE mote_format)
  target_sources(mote_runtime PRIVATE $<TARGET_OBJECTS:mote_${name}>)
  set_property(SOURCE runtime/core/flavours.cpp PROPERTY COMPILE_DEFINITIONS MOTE_HAS_WIDE_FLAVOURS)
endfunction()

if(EMSCRIPTEN)
  # Every page downloads the runtime, so only the arithmetic is built for speed. The kernels named here spend their time
  # in loops that are vectorised by hand, which the compiler would only make longer.
  set(rolled -fno-vectorize -fno-unroll-loops)
  foreach(source IN LISTS MOTE_RUNTIME_SOURCES)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY "${PROJECT_SOURCE_DIR}/runtime" OUTPUT_VARIABLE name)
    if(name MATCHES "^(core/|trace/|kernels/(require|movement/shape|text/numbers))")
      set_source_files_properties("${source}" PROPERTIES COMPILE_OPTIONS "-Oz;${rolled}")
    elseif(name MATCHES "^kernels/(linear/(attention|matmul)[.]|int8/(conv|depthwise|binary))")
      continue()
    elseif(name MATCHES "^kernels/(text|signal|movement|linear|vision|learning|reduction|int8)/"
           OR name MATCHES "^kernels/(elementwise/chain|quantized/strip_dense|indexing/top_k)"
           OR name MATCHES "^product/(float_panels|float_tile|window|rounded_rows)[.]")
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
  if(MOTE_WIDE_KERNELS AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
    mote_add_wide_flavour(avx2 -mavx2 -mfma -mf16c)
    mote_add_wide_flavour(avx512 -mavx2 -mfma -mf16c -mavx512f -mavx512vl -mavx512bw -mavx512dq)
  elseif(MOTE_WIDE_KERNELS AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
    # GCC would otherwise start a tile's loads so early that its sums spill.
    mote_add_wide_flavour(neon $<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>)
  endif()
endif()
