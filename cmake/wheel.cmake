# The toolchain file of the Python wheel: the pinned tools, which it first installs if they are missing.

if(NOT DEFINED ENV{MOTE_CACHE})
  set(ENV{MOTE_CACHE} "$ENV{HOME}/.cache/mote")
endif()
if(NOT DEFINED ENV{MOTE_IS_SET_UP})
  # pip's variables would hide the tools' own Python packages.
  execute_process(COMMAND "${CMAKE_COMMAND}" -E env --unset=PYTHONPATH --unset=PYTHONNOUSERSITE
                          "${CMAKE_CURRENT_LIST_DIR}/../scripts/setup" COMMAND_ERROR_IS_FATAL ANY)
  set(ENV{MOTE_IS_SET_UP} 1)
  set(ENV{PATH} "$ENV{MOTE_CACHE}/bin:$ENV{PATH}")
endif()
