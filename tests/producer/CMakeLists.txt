perdix_system_test(producer SOURCES batch_test.cpp printf_test.cpp producer_test.cpp USES perdix::perdix)

if(TARGET CUDA::nvrtc)
  perdix_test(nvrtc SOURCES nvrtc_test.cpp USES CUDA::nvrtc)
  target_compile_definitions(nvrtc-tests PRIVATE PERDIX_INCLUDE="${PROJECT_SOURCE_DIR}/include")
endif()

if(PERDIX_HAS_CUDA)
  perdix_program(gpu-scenario SOURCES gpu_scenario.cu USES perdix::perdix)
  target_include_directories(gpu-scenario PRIVATE "${PROJECT_SOURCE_DIR}/tests")
  set_target_properties(gpu-scenario PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")

  perdix_system_test(producer-gpu
    SOURCES kernel_printf_test.cu kernel_tokens_test.cu kernel_writer_test.cu live_kernel_test.cu queue_test.cu
    USES perdix::perdix perdix_ring)
  add_dependencies(producer-gpu-tests gpu-scenario)
endif()
