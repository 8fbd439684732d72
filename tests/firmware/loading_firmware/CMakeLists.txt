cmake_minimum_required(VERSION 3.26)
project(loading LANGUAGES C CXX)

add_subdirectory(../../.. mote)

set(outside "${PROJECT_SOURCE_DIR}/../outside_firmware")
add_executable(loading main.c "${outside}/start.c")
target_link_libraries(loading PRIVATE mote::runtime)
target_link_options(loading PRIVATE -nostartfiles "LINKER:--gc-sections,--entry=reset,-T${outside}/link.ld")
set_target_properties(loading PROPERTIES LINKER_LANGUAGE C)
# Debian has the C++ library apart from its headers, and the runtime needs none of it.
set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")
