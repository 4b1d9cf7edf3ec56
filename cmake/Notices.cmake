# perdix_install_notices(FOLDER) gathers THIRD-PARTY-NOTICES from this machine's copies of the libraries, and installs
# it. The target perdix_notices makes it.
function(perdix_install_notices folder)
  set(libraries ${perdix_third_party})
  if(PERDIX_HAS_CUDA)
    cmake_path(GET CUDAToolkit_BIN_DIR PARENT_PATH toolkit)
    list(APPEND libraries "cuda=${toolkit}")
  endif()
  set(script "${PROJECT_SOURCE_DIR}/packaging/gather-notices")
  add_custom_command(OUTPUT THIRD-PARTY-NOTICES
    COMMAND bash "${script}" THIRD-PARTY-NOTICES ${libraries} DEPENDS "${script}" VERBATIM)
  add_custom_target(perdix_notices ALL DEPENDS THIRD-PARTY-NOTICES)
  install(FILES "${CMAKE_CURRENT_BINARY_DIR}/THIRD-PARTY-NOTICES" DESTINATION "${folder}")
endfunction()
