# The mote command.

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/(main|peak)\\.cpp$")

# All but main, which tests and fuzzers link too.
add_library(mote_cli STATIC ${sources})
mote_configure_tool(mote_cli)
target_link_libraries(mote_cli PUBLIC mote_firmware)

# The peak that `bench` compares kernels with must be compiled as they are.
add_library(mote_peak STATIC peak.cpp)
target_link_libraries(mote_peak PRIVATE mote_hosted mote::runtime)
target_compile_options(mote_peak PRIVATE ${MOTE_RUNTIME_OPTIMIZATION})
target_link_libraries(mote_cli PRIVATE mote_peak)

add_executable(mote main.cpp)
mote_configure_tool(mote)
target_link_libraries(mote PRIVATE mote_cli mote_converter mote::runtime)
target_compile_definitions(mote PRIVATE MOTE_PROJECT_VERSION="${PROJECT_VERSION}")

if(EMSCRIPTEN)
  # cli/mote.mjs, the package's bin, loads this.
  set_target_properties(mote PROPERTIES OUTPUT_NAME cli SUFFIX .mjs RUNTIME_OUTPUT_DIRECTORY "${PROJECT_SOURCE_DIR}/dist")
  # At -O1 Emscripten leaves out wasm-opt, which takes minutes here and gains nothing that a command needs.
  target_link_options(mote PRIVATE -O1 -sENVIRONMENT=node -sNODERAWFS -sEXIT_RUNTIME -sALLOW_MEMORY_GROWTH
                      -sMAXIMUM_MEMORY=4GB -sSTACK_SIZE=8MB -sEXPORTED_FUNCTIONS=_main,_malloc -sEXPORTED_RUNTIME_METHODS=ENV)
else()
  target_link_libraries(mote_cli PRIVATE mote::threads)
  set_target_properties(mote PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${MOTE_COMMAND_DIR}")
endif()
