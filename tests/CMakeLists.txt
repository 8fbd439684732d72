# GoogleTest binaries. Each folder makes one (runtime_tests, converter_tests), and each file makes a small one of its
# own: tests/runtime/planner_test.cpp is the target runtime_planner_test. `tests` builds those of the folders.

if(EMSCRIPTEN)
  set(googletest "${MOTE_CACHE}/src/googletest-1.12.1/googletest")
  add_library(mote_gtest STATIC EXCLUDE_FROM_ALL "${googletest}/src/gtest-all.cc" "${googletest}/src/gtest_main.cc")
  target_include_directories(mote_gtest SYSTEM PUBLIC "${googletest}/include" PRIVATE "${googletest}")
  target_compile_options(mote_gtest PRIVATE ${MOTE_EXCEPTIONS} -w)
  target_link_options(mote_gtest INTERFACE -O1 -sALLOW_MEMORY_GROWTH -sSTACK_SIZE=4MB -sNODERAWFS -sEXIT_RUNTIME)
  # Emscripten writes CommonJS, and the checkout's package.json would have Node.js read it as a module.
  set(CMAKE_EXECUTABLE_SUFFIX_CXX .cjs)
else()
  find_package(GTest CONFIG REQUIRED HINTS "${MOTE_CACHE}/tools")
  add_library(mote_gtest INTERFACE)
  target_link_libraries(mote_gtest INTERFACE GTest::gtest_main)
endif()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
add_custom_target(tests)

function(mote_add_test_code target kind)
  add_library(${target} ${kind} EXCLUDE_FROM_ALL ${ARGN})
  target_link_libraries(${target} PUBLIC mote_hosted mote_gtest mote::runtime)
  mote_precompile(${target} tests ${MOTE_FLOAT_FLAGS})
endfunction()

# A static library, so that a runtime test does not link the helpers that need the converter.
file(GLOB_RECURSE support_sources CONFIGURE_DEPENDS support/*.cpp)
mote_add_test_code(mote_test_support STATIC ${support_sources})

# mote_add_tests(FOLDER LIBRARY...)
function(mote_add_tests folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${folder}_tests EXCLUDE_FROM_ALL)
  target_link_libraries(${folder}_tests PRIVATE mote_test_support ${ARGN})
  add_dependencies(tests ${folder}_tests)
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    set(test ${folder}_${name})
    mote_add_test_code(${test}_code OBJECT "${source}")
    target_link_libraries(${test}_code PUBLIC ${ARGN})
    target_link_libraries(${folder}_tests PRIVATE ${test}_code)
    add_executable(${test} EXCLUDE_FROM_ALL)
    target_link_libraries(${test} PRIVATE ${test}_code mote_test_support ${ARGN})
  endforeach()
endfunction()

mote_add_tests(runtime)
mote_add_tests(converter mote_converter)
target_compile_definitions(converter_operator_page_test_code PRIVATE MOTE_SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")

# libFuzzer targets, which scripts/fuzz runs: tests/fuzz/onnx_fuzzer.cpp is onnx_fuzzer.
if(MOTE_FUZZERS)
  add_library(mote_fuzz_support STATIC EXCLUDE_FROM_ALL fuzz/exercise.cpp)
  target_link_libraries(mote_fuzz_support PUBLIC mote_cli)
  foreach(fuzzer array_fuzzer model_fuzzer onnx_fuzzer)
    add_executable(${fuzzer} EXCLUDE_FROM_ALL fuzz/${fuzzer}.cpp)
    target_link_libraries(${fuzzer} PRIVATE mote_fuzz_support mote_converter mote::runtime)
    target_link_options(${fuzzer} PRIVATE -fsanitize=fuzzer)
  endforeach()
endif()
