set(samples "${CMAKE_CURRENT_BINARY_DIR}/samples")
file(MAKE_DIRECTORY "${samples}")
add_custom_command(OUTPUT "${samples}/architectures"
  COMMAND "${CMAKE_COMMAND}" "-DTOOLS=${PERDIX_CUDA_TOOLS}" "-DHOST_COMPILER=${CMAKE_CUDA_HOST_COMPILER}"
          -P "${CMAKE_CURRENT_SOURCE_DIR}/make_samples.cmake"
  DEPENDS make_samples.cmake "${PROJECT_SOURCE_DIR}/cmake/ToolkitScript.cmake" sample.cu
  WORKING_DIRECTORY "${samples}" VERBATIM)
add_custom_target(perdix_module_samples DEPENDS "${samples}/architectures")

perdix_test(modules SOURCES damage_test.cpp printf_call_test.cpp rewrite_test.cpp
  USES perdix_modules perdix_format perdix_test_support perdix_os)
add_dependencies(modules-tests perdix_module_samples perdix_stand_ins)
target_compile_definitions(modules-tests PRIVATE PERDIX_MODULE_SAMPLES="${samples}"
  PERDIX_STAND_INS="${PROJECT_BINARY_DIR}/stand_ins.fatbin" PERDIX_PTXAS="${PERDIX_CUDA_TOOLS}/ptxas")
