cmake_minimum_required(VERSION 3.20)
project(spotter C)

set(KEYWORDS "" CACHE PATH "The folder that mote firmware --library wrote")
add_subdirectory("${KEYWORDS}" keywords)
add_executable(spotter main.c spotter.c)
target_link_libraries(spotter keywords)
