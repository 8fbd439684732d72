# What needs an operating system: the pool of threads, the Node.js addon and the Python module.

find_package(Threads REQUIRED)
add_library(mote_threads STATIC threads.cpp)
add_library(mote::threads ALIAS mote_threads)
target_include_directories(mote_threads PRIVATE "${PROJECT_SOURCE_DIR}"
                           PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
target_compile_options(mote_threads PRIVATE -O2 ${MOTE_WARNINGS})
target_link_libraries(mote_threads PUBLIC mote_runtime ${CMAKE_THREAD_LIBS_INIT})

if(NOT MOTE_TOOLS)
  return()
endif()

# As Node.js names them.
string(TOLOWER "${CMAKE_SYSTEM_NAME}" platform)
string(REPLACE x86_64 x64 arch "${CMAKE_SYSTEM_PROCESSOR}")
string(REPLACE aarch64 arm64 arch "${arch}")
find_path(MOTE_NODE_INCLUDE node_api.h HINTS "${MOTE_CACHE}/tools/include" PATH_SUFFIXES node REQUIRED)
add_library(addon MODULE EXCLUDE_FROM_ALL node/addon.cpp ../web/runtime/profile.cpp ../web/runtime/state.cpp)
target_include_directories(addon SYSTEM PRIVATE "${MOTE_NODE_INCLUDE}")
target_compile_options(addon PRIVATE -O2 -DNDEBUG ${MOTE_WARNINGS} -Wno-unknown-attributes -fvisibility=hidden)
target_link_libraries(addon PRIVATE mote::threads mote_format)
# It then needs nothing but the C library, and shares no symbol with the program that loads it.
set(self_contained -static-libstdc++ -static-libgcc -s "LINKER:--gc-sections,--exclude-libs=ALL")
target_link_options(addon PRIVATE ${self_contained})
set_target_properties(addon PROPERTIES PREFIX "" SUFFIX .node OUTPUT_NAME mote-${platform}-${arch})

if(SKBUILD)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(nanobind CONFIG REQUIRED)
  nanobind_add_module(_core NB_STATIC python/core.cpp)
  target_link_libraries(_core PRIVATE mote_converter mote_hosted mote::threads)
  target_link_options(_core PRIVATE ${self_contained})
  install(TARGETS _core LIBRARY DESTINATION .)
endif()
