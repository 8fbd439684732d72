# Compiles format/NAME.fbs to "format/NAME_generated.h" under two include roots:
#   mote_format          readers only, for the runtime
#   mote_format_objects  with the object API as well, for code that writes models

find_program(MOTE_FLATC flatc HINTS "${MOTE_CACHE}/bin" NO_CMAKE_FIND_ROOT_PATH)
find_path(MOTE_FLATBUFFERS_INCLUDE flatbuffers/flatbuffers.h HINTS "${MOTE_CACHE}/include" NO_CMAKE_FIND_ROOT_PATH)
if(NOT MOTE_FLATC OR NOT MOTE_FLATBUFFERS_INCLUDE)
  message(FATAL_ERROR "mote needs FlatBuffers' compiler and headers. Install them (on Debian, flatbuffers-compiler and "
                      "libflatbuffers-dev), or set MOTE_FLATC and MOTE_FLATBUFFERS_INCLUDE.")
endif()
file(GLOB MOTE_SCHEMAS CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/format/*.fbs")

function(mote_add_format target root)
  set(headers)
  foreach(schema IN LISTS MOTE_SCHEMAS)
    cmake_path(GET schema STEM name)
    set(header "${root}/format/${name}_generated.h")
    # An edit that leaves the header as it was must not rebuild its users.
    add_custom_command(
      OUTPUT "${header}"
      COMMAND "${MOTE_FLATC}" --cpp --cpp-std c++17 --scoped-enums ${ARGN} -I "${PROJECT_SOURCE_DIR}"
              -o "${root}/staging" "${schema}"
      COMMAND "${CMAKE_COMMAND}" -E copy_if_different "${root}/staging/${name}_generated.h" "${header}"
      DEPENDS ${MOTE_SCHEMAS}
      COMMENT "Compiling format/${name}.fbs"
      VERBATIM)
    list(APPEND headers "${header}")
  endforeach()
  add_custom_target(${target}_headers DEPENDS ${headers})
  add_library(${target} INTERFACE)
  add_dependencies(${target} ${target}_headers)
  target_include_directories(${target} INTERFACE "${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/runtime/include")
  target_include_directories(${target} SYSTEM INTERFACE "${root}" "${MOTE_FLATBUFFERS_INCLUDE}")
endfunction()

mote_add_format(mote_format "${PROJECT_BINARY_DIR}/generated")
mote_add_format(mote_format_objects "${PROJECT_BINARY_DIR}/generated-objects" --gen-object-api)
