# `cmake --install`: the runtime as the package `mote`, and, when it is built, the command.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/mote")
set_target_properties(mote_runtime PROPERTIES EXPORT_NAME runtime)
install(TARGETS mote_runtime EXPORT mote)
install(DIRECTORY runtime/include/ DESTINATION include)
if(TARGET mote_threads)
  set_target_properties(mote_threads PROPERTIES EXPORT_NAME threads)
  install(TARGETS mote_threads EXPORT mote)
  install(DIRECTORY native/include/ DESTINATION include)
endif()
install(EXPORT mote NAMESPACE mote:: FILE mote-config.cmake DESTINATION "${package_dir}")
write_basic_package_version_file(mote-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/mote-config-version.cmake" DESTINATION "${package_dir}")
install(FILES LICENSE DESTINATION share/mote)

if(TARGET mote)
  install(TARGETS mote)
  # What `mote firmware` compiles.
  install(DIRECTORY format runtime embedded DESTINATION share/mote)
  install(DIRECTORY "${PROJECT_BINARY_DIR}/generated/format" DESTINATION share/mote/generated)
endif()
