# The back end for boards. A file named *_native.cpp or *_node.cpp is one side of the host interface.

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
if(EMSCRIPTEN)
  list(FILTER sources EXCLUDE REGEX "_native\\.cpp$")
else()
  list(FILTER sources EXCLUDE REGEX "_node\\.cpp$")
  find_library(MOTE_ZLIB NAMES libz.a z HINTS "${MOTE_CACHE}/tools/lib" REQUIRED)
  link_libraries("${MOTE_ZLIB}")
endif()
add_library(mote_firmware STATIC ${sources})
mote_configure_tool(mote_firmware)

# Firmware is compiled against this build's readers, where the command runs from its checkout.
file(RELATIVE_PATH generated "${PROJECT_SOURCE_DIR}" "${PROJECT_BINARY_DIR}/generated")
set_source_files_properties(sources.cpp PROPERTIES COMPILE_DEFINITIONS MOTE_GENERATED_FOLDER="${generated}")
