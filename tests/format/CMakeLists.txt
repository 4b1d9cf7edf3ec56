perdix_system_test(format SOURCES arrays_test.cpp numbers_test.cpp print_arrays_test.cpp printf_test.cpp
  USES perdix_format perdix::perdix)
target_compile_definitions(format-tests PRIVATE PERDIX_PYTHON_CASES="${CMAKE_CURRENT_SOURCE_DIR}/python_cases.py")

if(PERDIX_HAS_CUDA)
  perdix_system_test(format-gpu SOURCES print_arrays_gpu_test.cpp USES perdix::perdix)
endif()
