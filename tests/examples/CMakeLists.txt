foreach(script configure demo gpu_check guides hello includes)
  perdix_script_tests(${script})
endforeach()

# CMake gives users C++20, but a build by hand may be left at its compiler's default.
add_test(NAME hello.host_compiles_as_cxx17
  COMMAND "${CMAKE_CXX_COMPILER}" -std=gnu++17 -fsyntax-only "-I${PROJECT_SOURCE_DIR}/include"
    "${PROJECT_SOURCE_DIR}/examples/hello_host.cpp")

if(PERDIX_HAS_CUDA)
  perdix_system_test(examples-gpu SOURCES kernels_test.cpp USES perdix_device)
  add_dependencies(examples-gpu-tests perdix-global perdix-hang perdix-hello perdix-queue perdix-tokens)
endif()
