perdix_test(device SOURCES checks_test.cpp USES perdix_device)

# library_test.cpp embeds these, so that the test program needs no files when it runs.
set(loaded_source "${CMAKE_CURRENT_SOURCE_DIR}/loaded_kernel.cu")
set(loaded_image "${CMAKE_CURRENT_BINARY_DIR}/loaded_kernel")
set(loaded_nvcc "${CMAKE_CUDA_COMPILER}")
if(CMAKE_CUDA_HOST_COMPILER)
  list(APPEND loaded_nvcc -ccbin "${CMAKE_CUDA_HOST_COMPILER}")
endif()
add_custom_command(OUTPUT "${loaded_image}.fatbin" "${loaded_image}.cubin"
  COMMAND ${loaded_nvcc} -fatbin -arch=sm_75 -o "${loaded_image}.fatbin" "${loaded_source}"
  COMMAND ${loaded_nvcc} -cubin -arch=sm_90 -o "${loaded_image}.cubin" "${loaded_source}"
  DEPENDS "${loaded_source}" VERBATIM)
set_source_files_properties(library_test.cpp PROPERTIES
  OBJECT_DEPENDS "${loaded_image}.fatbin;${loaded_image}.cubin"
  COMPILE_DEFINITIONS "PERDIX_LOADED_IMAGE=\"${loaded_image}\"")

perdix_test(device-gpu SOURCES kernel_test.cu library_test.cpp memory_test.cpp USES perdix_device)
