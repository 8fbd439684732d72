# The mote command. A file named *_native.cpp or *_node.cpp is one side of the host interface.

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
if(NOT sources OR NOT TARGET mote_converter)
  return()
endif()
if(EMSCRIPTEN)
  list(FILTER sources EXCLUDE REGEX "_native\\.cpp$")
else()
  list(FILTER sources EXCLUDE REGEX "_node\\.cpp$")
endif()

add_executable(mote ${sources})
mote_configure_tool(mote)
target_link_libraries(mote PRIVATE mote_converter mote::runtime)
target_compile_definitions(mote PRIVATE MOTE_PROJECT_VERSION="${PROJECT_VERSION}")
set_target_properties(mote PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${MOTE_COMMAND_DIR}")
