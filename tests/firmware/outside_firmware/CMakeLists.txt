cmake_minimum_required(VERSION 3.20)
project(outside LANGUAGES C)

add_subdirectory("${LIBRARIES}/first" first)
add_subdirectory("${LIBRARIES}/second" second)

add_executable(outside main.c start.c)
target_compile_options(outside PRIVATE -std=c99 -pedantic -Wall -Wextra -Werror)
target_include_directories(outside PRIVATE "${LIBRARIES}")
target_link_libraries(outside PRIVATE first second)
target_link_options(outside PRIVATE -nostartfiles
                    -Wl,--gc-sections,--entry=reset,--undefined=reset,-T${PROJECT_SOURCE_DIR}/link.ld)
set_target_properties(outside PROPERTIES LINKER_LANGUAGE C)
