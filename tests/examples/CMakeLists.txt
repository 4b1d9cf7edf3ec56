foreach(script demo gpu_check guides hello)
  perdix_script_tests(${script})
endforeach()

if(PERDIX_HAS_CUDA)
  perdix_system_test(examples-gpu SOURCES kernels_test.cpp USES perdix_device)
  add_dependencies(examples-gpu-tests perdix-global perdix-hang perdix-hello perdix-tokens)
endif()
