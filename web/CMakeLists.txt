# The package's wasm files. The target `web` also writes dist/.

if(NOT EMSCRIPTEN)
  return()
endif()

find_program(MOTE_WASM_LD wasm-ld HINTS "${MOTE_CACHE}/tools/bin" REQUIRED NO_CMAKE_FIND_ROOT_PATH)
find_program(MOTE_NODE node HINTS "${MOTE_CACHE}/tools/bin" REQUIRED NO_CMAKE_FIND_ROOT_PATH)
file(GLOB tools CONFIGURE_DEPENDS tools/finish.mjs tools/reach.mjs trim/cut.mjs trim/wasm.mjs)
file(MAKE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/finished")

set(api load add_memory input_port output_port input_dim_name output_dim_name metadata set_input step cancel
    read_output release_memory stored_state keep_state reset trace_both)
list(TRANSFORM api PREPEND --export=mote_)
# web/src/instance.js knows these two sizes. With the stack first, an overflow traps.
set(layout --import-memory --stack-first -z stack-size=262144 --initial-memory=524288)

# A flavour with threads differs only in its memory and in having the pool, so it shares the other's objects.
function(mote_add_web_runtime name flavour)
  mote_add_runtime_flavour(${flavour})
  add_library(web_${name}_glue OBJECT EXCLUDE_FROM_ALL runtime/exports.cpp runtime/profile.cpp runtime/state.cpp
              runtime/support.cpp)
  target_link_libraries(web_${name}_glue PRIVATE mote_runtime_${flavour} mote_format)
  target_compile_options(web_${name}_glue PRIVATE ${MOTE_RUNTIME_FLAGS} ${MOTE_WARNINGS} -Os -fno-builtin)
  set(threads)
  if(name MATCHES "threads")
    target_sources(web_${name}_glue PRIVATE runtime/pool.cpp)
    target_compile_options(web_${name}_glue PRIVATE -matomics)
    set(threads --shared-memory --max-memory=4294967296 --export=__stack_pointer)
  endif()
  # Emscripten's own link would add a C library and start-up code. The relocations are for `mote trim`.
  add_custom_command(
    OUTPUT mote-${name}.wasm
    COMMAND "${MOTE_WASM_LD}" --no-entry --emit-relocs ${layout} ${threads} ${api} $<TARGET_OBJECTS:web_${name}_glue>
            $<TARGET_FILE:mote_runtime_${flavour}> -o mote-${name}.wasm
    DEPENDS web_${name}_glue $<TARGET_OBJECTS:web_${name}_glue> mote_runtime_${flavour}
    COMMENT "Linking mote-${name}.wasm"
    COMMAND_EXPAND_LISTS VERBATIM)
  add_custom_target(web_${name} DEPENDS mote-${name}.wasm)
  add_custom_command(
    OUTPUT finished/mote-${name}.wasm finished/mote-${name}.json
    COMMAND "${MOTE_NODE}" "${CMAKE_CURRENT_SOURCE_DIR}/tools/finish.mjs" mote-${name}.wasm finished/mote-${name}.wasm
    DEPENDS web_${name} mote-${name}.wasm ${tools}
    COMMENT "Shrinking mote-${name}.wasm"
    VERBATIM)
  add_custom_target(web_${name}_finished DEPENDS finished/mote-${name}.wasm)
  set(finishers ${finishers} web_${name}_finished PARENT_SCOPE)
  set(files ${files} finished/mote-${name}.wasm finished/mote-${name}.json PARENT_SCOPE)
endfunction()

set(files)
set(finishers)
mote_add_web_runtime(scalar scalar)
mote_add_web_runtime(simd simd)
mote_add_web_runtime(relaxed relaxed)
mote_add_web_runtime(simd-threads simd)
mote_add_web_runtime(relaxed-threads relaxed)

add_executable(web_converter EXCLUDE_FROM_ALL converter/arrays.cpp converter/exports.cpp)
mote_configure_tool(web_converter)
target_link_libraries(web_converter PRIVATE mote_converter mote::runtime)
# -O1 leaves binaryen out of the link, which it would make many times as slow.
target_link_options(web_converter PRIVATE -O1 --no-entry -sSTANDALONE_WASM -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB
                    -sSTACK_SIZE=4MB -sFILESYSTEM=0)
set_target_properties(web_converter PROPERTIES OUTPUT_NAME mote-converter SUFFIX .wasm)

add_custom_target(
  web ALL
  COMMAND "${MOTE_NODE}" "${CMAKE_CURRENT_SOURCE_DIR}/tools/bundle.mjs" ${files} $<TARGET_FILE:web_converter>
  COMMENT "Writing dist/"
  VERBATIM)
add_dependencies(web ${finishers})
