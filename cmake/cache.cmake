# What all checkouts on a machine share: the tools from scripts/setup, ccache's objects and precompiled headers.

if(DEFINED ENV{MOTE_CACHE})
  set(MOTE_CACHE "$ENV{MOTE_CACHE}" CACHE PATH "Where scripts/setup installed the tools")
else()
  set(MOTE_CACHE "$ENV{HOME}/.cache/mote" CACHE PATH "Where scripts/setup installed the tools")
endif()

if(MOTE_TOOLS)
  if(NOT EXISTS "${MOTE_CACHE}/bin/ccache")
    message(FATAL_ERROR "There are no tools in ${MOTE_CACHE}. Run scripts/setup first.")
  endif()
  # Paths are hashed relative to the checkout, so that a fresh clone compiles nothing that another already has.
  set(CMAKE_CXX_COMPILER_LAUNCHER "${MOTE_CACHE}/bin/ccache" "cache_dir=${MOTE_CACHE}/ccache"
      "base_dir=${PROJECT_SOURCE_DIR}" hash_dir=false depend_mode=true compiler_type=clang max_size=10G
      sloppiness=pch_defines,time_macros,include_file_mtime,include_file_ctime)
endif()

# mote_precompile(TARGET HEADER FLAG...) precompiles cmake/precompiled/HEADER.h with these flags, for TARGET.
# CMake's own precompiled headers hold the path of the build folder, which would stop checkouts sharing objects.
function(mote_precompile target header)
  if(NOT MOTE_PRECOMPILE_HEADERS)
    return()
  endif()
  set(source "${PROJECT_SOURCE_DIR}/cmake/precompiled/${header}.h")
  file(READ "${source}" text)
  file(READ "${PROJECT_SOURCE_DIR}/scripts/conda-packages.txt" versions)
  separate_arguments(flags UNIX_COMMAND "${CMAKE_CXX_FLAGS}")
  list(APPEND flags ${ARGN})
  string(SHA1 key "${text} ${versions} ${CMAKE_CXX_COMPILER_VERSION} ${flags}")
  set(stem "${MOTE_CACHE}/precompiled/${header}-${key}")
  file(LOCK "${stem}.lock" GUARD FUNCTION)
  if(NOT EXISTS "${stem}.pch")
    file(WRITE "${stem}.h" "${text}")
    execute_process(
      COMMAND "${CMAKE_CXX_COMPILER}" -std=c++20 ${flags} -isystem "${MOTE_CACHE}/include" -fpch-instantiate-templates
              -Xclang -fno-pch-timestamp -x c++-header -c "${stem}.h" -o "${stem}.pch"
      COMMAND_ERROR_IS_FATAL ANY)
  endif()
  target_compile_options(${target} PRIVATE "SHELL:-include-pch \"${stem}.pch\"")
endfunction()
