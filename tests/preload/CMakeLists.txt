# What the tests run under --kernels. It has a folder of its own, so that no other program finds the mock driver.
set(helpers "${CMAKE_CURRENT_BINARY_DIR}/helpers")
add_library(preload-mock SHARED mock_driver.cpp)
set_target_properties(preload-mock PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
# As in the driver, cuGetProcAddress gives its own functions, and not those that are preloaded.
target_link_options(preload-mock PRIVATE -Wl,-Bsymbolic)
target_link_libraries(preload-mock PRIVATE perdix_modules PUBLIC CUDA::toolkit)
add_executable(preload-caller caller.cpp)
add_library(preload-plugin MODULE caller.cpp)
target_link_libraries(preload-caller PRIVATE preload-mock)
target_link_libraries(preload-plugin PRIVATE preload-mock)
add_library(preload-shim MODULE shim.cpp)
add_executable(preload-probe probe.cpp)
add_executable(preload-asker asker.cpp)
target_link_libraries(preload-asker PRIVATE perdix_device)
set(targets preload-asker preload-mock preload-caller preload-plugin preload-shim preload-probe)

include(CheckLinkerFlag)
check_linker_flag(CXX -fsanitize=address PERDIX_HAS_ASAN)
if(PERDIX_HAS_ASAN)
  add_executable(preload-asan-probe probe.cpp)
  target_compile_options(preload-asan-probe PRIVATE -fsanitize=address)
  target_link_options(preload-asan-probe PRIVATE -fsanitize=address)
  list(APPEND targets preload-asan-probe)
endif()
foreach(target IN LISTS targets)
  perdix_configure(${target})
  target_compile_options(${target} PRIVATE -O0)
  set_target_properties(${target} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${helpers}" LIBRARY_OUTPUT_DIRECTORY "${helpers}")
endforeach()

perdix_system_test(preload SOURCES preload_test.cpp USES CUDA::toolkit)
add_dependencies(preload-tests ${targets} perdix_preload perdix_module_samples)
target_compile_definitions(preload-tests PRIVATE
  PERDIX_HELPERS="${helpers}" PERDIX_MODULE_SAMPLES="${PROJECT_BINARY_DIR}/tests/modules/samples"
  PERDIX_PRELOAD="$<TARGET_FILE:perdix_preload>" PERDIX_NM="${CMAKE_NM}" PERDIX_READELF="${CMAKE_READELF}")
