cmake_minimum_required(VERSION 3.26)
project(classify LANGUAGES C CXX)

# An installed mote if there is one, or else its source. In your own project, give GIT_REPOSITORY and GIT_TAG.
include(FetchContent)
FetchContent_Declare(mote SOURCE_DIR "${CMAKE_CURRENT_SOURCE_DIR}/../.." FIND_PACKAGE_ARGS 1.0 CONFIG)
FetchContent_MakeAvailable(mote)

add_executable(classify classify.c)
target_link_libraries(classify PRIVATE mote::runtime)
