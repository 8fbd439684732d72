cmake_minimum_required(VERSION 3.26)
project(mote VERSION 1.0.0 LANGUAGES CXX)

option(MOTE_TOOLS "Build the converter, the command and the tests too; needs scripts/setup" OFF)
option(MOTE_FUZZERS "Define the libFuzzer targets" OFF)
option(MOTE_PRECOMPILE_HEADERS "Precompile third-party headers, once for all checkouts" OFF)
set(MOTE_RUNTIME_OPTIMIZATION -O2 CACHE STRING "Optimisation flag for the runtime")
set(MOTE_TOOL_OPTIMIZATION -O2 CACHE STRING "Optimisation flag for the converter and the command")
set(MOTE_COMMAND_DIR "${PROJECT_BINARY_DIR}" CACHE PATH "Where the mote command is written")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

include(cmake/cache.cmake)
# No build holds the folders that it was made in. ccache hands the compiler paths from the build folder, and leaves
# these flags' values out of its hash.
file(RELATIVE_PATH root_from_build "${PROJECT_BINARY_DIR}" "${PROJECT_SOURCE_DIR}")
foreach(folder IN ITEMS "${MOTE_CACHE}/" "${root_from_build}" "${PROJECT_SOURCE_DIR}/" "${PROJECT_BINARY_DIR}/")
  add_compile_options("-ffile-prefix-map=${folder}=")
endforeach()
include(cmake/schemas.cmake)
include(cmake/runtime.cmake)

if(MOTE_TOOLS)
  include(cmake/converter.cmake)
  add_subdirectory(firmware)
  add_subdirectory(cli)
  add_subdirectory(web)
  add_subdirectory(tests)
endif()

if(PROJECT_IS_TOP_LEVEL AND NOT EMSCRIPTEN)
  include(cmake/install.cmake)
endif()
