# The target perdix_notices gathers the file ${perdix_notices} from this machine's copies of the libraries.
set(perdix_notices "${PROJECT_BINARY_DIR}/THIRD-PARTY-NOTICES")
if(PERDIX_HAS_CUDA)
  cmake_path(GET CUDAToolkit_BIN_DIR PARENT_PATH perdix_toolkit)
  list(APPEND perdix_third_party "cuda=${perdix_toolkit}")
endif()
add_custom_command(OUTPUT "${perdix_notices}"
  COMMAND bash "${PROJECT_SOURCE_DIR}/packaging/gather-notices" "${perdix_notices}" ${perdix_third_party}
  DEPENDS "${PROJECT_SOURCE_DIR}/packaging/gather-notices" VERBATIM)
add_custom_target(perdix_notices DEPENDS "${perdix_notices}")
