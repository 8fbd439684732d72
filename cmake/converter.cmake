# The converter, and protobuf-lite under it.

# How hosted code is compiled: the converter, the command and the tests.
add_library(mote_hosted INTERFACE)
target_link_libraries(mote_hosted INTERFACE mote_format_objects)
target_compile_options(mote_hosted INTERFACE ${MOTE_FLOAT_FLAGS} ${MOTE_WARNINGS})
if(EMSCRIPTEN)
  set(MOTE_EXCEPTIONS -fwasm-exceptions)
  target_compile_options(mote_hosted INTERFACE ${MOTE_EXCEPTIONS})
  target_link_options(mote_hosted INTERFACE ${MOTE_EXCEPTIONS})
endif()

# mote_configure_tool(TARGET) gives a target the converter's flags and include paths.
function(mote_configure_tool target)
  target_link_libraries(${target} PUBLIC mote_hosted)
  target_compile_options(${target} PRIVATE ${MOTE_TOOL_OPTIMIZATION})
  mote_precompile(${target} tools ${MOTE_TOOL_OPTIMIZATION} ${MOTE_FLOAT_FLAGS})
endfunction()

# Only the parts of protobuf-lite that parsing and writing ONNX reach.
set(protobuf "${MOTE_CACHE}/src/protobuf-3.21.12/src")
set(protobuf_sources
    arena arenastring extension_set generated_enum_util generated_message_util implicit_weak_message
    inlined_string_field message_lite parse_context repeated_field repeated_ptr_field wire_format_lite io/coded_stream
    io/zero_copy_stream io/zero_copy_stream_impl io/zero_copy_stream_impl_lite stubs/common stubs/int128 stubs/status
    stubs/stringpiece stubs/stringprintf stubs/structurally_valid stubs/strutil)
list(TRANSFORM protobuf_sources REPLACE "(.+)" "${protobuf}/google/protobuf/\\1.cc")

set(proto_root "${PROJECT_BINARY_DIR}/generated-onnx")
file(MAKE_DIRECTORY "${proto_root}")
add_custom_command(
  OUTPUT "${proto_root}/onnx/onnx-ml.pb.cc" "${proto_root}/onnx/onnx-ml.pb.h" "${proto_root}/onnx/onnx-data.pb.cc"
         "${proto_root}/onnx/onnx-data.pb.h"
  COMMAND "${MOTE_CACHE}/bin/protoc" -I "${MOTE_CACHE}" "--cpp_out=lite:${proto_root}" onnx/onnx-ml.proto
          onnx/onnx-data.proto
  DEPENDS "${MOTE_CACHE}/onnx/onnx-ml.proto" "${MOTE_CACHE}/onnx/onnx-data.proto"
  COMMENT "Compiling the ONNX schema"
  VERBATIM)
add_library(mote_onnx_proto STATIC ${protobuf_sources} "${proto_root}/onnx/onnx-ml.pb.cc"
                                   "${proto_root}/onnx/onnx-data.pb.cc")
# Not SYSTEM: these headers must win over any other protobuf that the compiler can see.
target_include_directories(mote_onnx_proto PUBLIC "${protobuf}" "${proto_root}")
target_compile_options(mote_onnx_proto PRIVATE ${MOTE_TOOL_OPTIMIZATION} ${MOTE_EXCEPTIONS} -w -ffunction-sections
                       INTERFACE --system-header-prefix=google/protobuf/ --system-header-prefix=onnx/)

if(MOTE_FUZZERS)
  # Given a packed field shorter than one element, protobuf copies no bytes to a null pointer before it gives up.
  target_compile_options(mote_onnx_proto PRIVATE -fno-sanitize=nonnull-attribute)
endif()

add_custom_command(
  OUTPUT "${proto_root}/gguf_codebooks.h"
  COMMAND "${MOTE_CACHE}/venv/bin/python" "${PROJECT_SOURCE_DIR}/cmake/gguf_codebooks.py" "${MOTE_CACHE}/onnx"
          "${proto_root}/gguf_codebooks.h"
  DEPENDS "${PROJECT_SOURCE_DIR}/cmake/gguf_codebooks.py" "${MOTE_CACHE}/onnx/reference/ops/_gguf_codebooks.py"
  COMMENT "Writing the GGUF codebooks"
  VERBATIM)
add_custom_command(
  OUTPUT "${proto_root}/ort_generated.h"
  COMMAND "${MOTE_FLATC}" --cpp --cpp-std c++17 --scoped-enums -o "${proto_root}"
          "${PROJECT_SOURCE_DIR}/converter/onnx/ort.fbs"
  DEPENDS "${PROJECT_SOURCE_DIR}/converter/onnx/ort.fbs"
  COMMENT "Compiling converter/onnx/ort.fbs"
  VERBATIM)
target_sources(mote_onnx_proto PRIVATE "${proto_root}/gguf_codebooks.h" "${proto_root}/ort_generated.h")

# An object library, since operators register themselves from static initialisers that nothing else refers to.
# Whoever links it also links a runtime, which folds its constants.
file(GLOB_RECURSE converter_sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/converter/*.cpp")
add_library(mote_converter OBJECT ${converter_sources})
mote_configure_tool(mote_converter)
target_link_libraries(mote_converter PUBLIC mote_onnx_proto)
