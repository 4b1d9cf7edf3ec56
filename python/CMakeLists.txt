# The package, laid out in the build folder as in a wheel, so that PYTHONPATH alone finds it.
set(package "${CMAKE_CURRENT_BINARY_DIR}/perdix")
add_custom_target(perdix_python ALL
  COMMAND "${CMAKE_COMMAND}" -E copy_directory "${CMAKE_CURRENT_SOURCE_DIR}/perdix" "${package}"
  COMMAND "${CMAKE_COMMAND}" -E copy_directory "${PROJECT_SOURCE_DIR}/include" "${package}/include"
  COMMAND "${CMAKE_COMMAND}" -E create_symlink ../../bin "${package}/bin"
  COMMAND "${CMAKE_COMMAND}" -E create_symlink ../../lib "${package}/lib"
  VERBATIM)
add_dependencies(perdix_python perdix_c perdix perdixd)

if(DEFINED SKBUILD_SCRIPTS_DIR)
  # Only pip asks for this component, so the same build also gives the tarball.
  set(in_wheel COMPONENT wheel EXCLUDE_FROM_ALL)
  # A wheel can hold no symbolic link.
  install(TARGETS perdix_c LIBRARY DESTINATION perdix/lib NAMELINK_SKIP ${in_wheel})
  install(DIRECTORY "${PROJECT_SOURCE_DIR}/include" DESTINATION perdix ${in_wheel})
  install(TARGETS perdix perdixd DESTINATION "${SKBUILD_SCRIPTS_DIR}" ${in_wheel})
  if(TARGET perdix_preload)
    # pip puts data in the folder above the commands', and perdix looks for them there.
    install(TARGETS perdix_preload perdix_capture LIBRARY DESTINATION "${SKBUILD_DATA_DIR}/lib/perdix" ${in_wheel})
  endif()
  # The library's own, since the environment's commands need not be on PATH.
  install(TARGETS perdixd DESTINATION perdix/bin ${in_wheel})
  install(FILES "${perdix_notices}" DESTINATION "${SKBUILD_METADATA_DIR}/licenses" ${in_wheel})
  add_dependencies(perdix_python perdix_notices)
endif()

if(PERDIX_TESTS AND PERDIX_HAS_CUDA)
  add_subdirectory(tests/capture/programs)
endif()
