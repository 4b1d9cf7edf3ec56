find_package(GTest QUIET)
find_path(PERDIX_relacy_INCLUDE relacy/relacy.hpp)
set(missing "")
if(NOT TARGET GTest::gtest_main OR NOT TARGET GTest::gmock)
  list(APPEND missing "GoogleTest with gMock")
endif()
if(NOT PERDIX_relacy_INCLUDE AND NOT PERDIX_SANITIZE)
  list(APPEND missing Relacy)
endif()
if(missing)
  list(JOIN missing " or " missing)
  # scripts/demo looks for the last line, which CMake does not wrap since it is indented.
  message(FATAL_ERROR "perdix: PERDIX_TESTS is on, but CMake did not find ${missing}. "
                      "Pass -DPERDIX_TESTS=OFF, or install the tests' libraries:\n  scripts/setup test")
endif()
include(GoogleTest)

# 0 or 1, for generator expressions, which would split PERDIX_SANITIZE at its comma.
string(COMPARE NOTEQUAL "${PERDIX_SANITIZE}" "" sanitized)

# perdix_test(NAME SOURCES ... [USES ...]) defines tests/NAME-tests in the build folder.
# scripts/gpu-check runs those whose NAME ends in -gpu.
function(perdix_test name)
  perdix_program(${name}-tests ${ARGN})
  target_link_libraries(${name}-tests PRIVATE GTest::gmock GTest::gtest_main)
  target_include_directories(${name}-tests PRIVATE "${PROJECT_SOURCE_DIR}/tests")
  set_target_properties(${name}-tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
  target_compile_definitions(${name}-tests PRIVATE PERDIX_SANITIZED=${sanitized})
  # Tests are compiled more often than they are run.
  target_compile_options(${name}-tests PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)
  gtest_discover_tests(${name}-tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 120)
endfunction()

# The same, for tests that run perdix and perdixd through support/sandbox.hpp.
function(perdix_system_test name)
  perdix_test(${name} ${ARGN})
  target_link_libraries(${name}-tests PRIVATE perdix_test_support perdix_os)
  add_dependencies(${name}-tests perdix perdixd)
endfunction()

# perdix_script_tests(NAME) makes the test NAME.CASE of each function test_CASE in NAME_test.sh.
function(perdix_script_tests name)
  set(script "${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.sh")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${script}")
  file(STRINGS "${script}" functions REGEX "^test_[a-z_]+\\(\\)")
  foreach(function IN LISTS functions)
    string(REGEX REPLACE "^test_([a-z_]+).*" "\\1" case "${function}")
    add_test(NAME ${name}.${case} COMMAND bash "${script}" "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}" ${case})
    set_tests_properties(${name}.${case} PROPERTIES TIMEOUT 120 SKIP_RETURN_CODE 77)
  endforeach()
endfunction()

foreach(folder support streams format tokens records ring history feed follow text terminal overview curves producer statistics daemon cli alarms tiles reader cursors bridge jobs view tmux fuzz)
  add_subdirectory(${folder})
endforeach()
if(NOT PERDIX_SANITIZE)
  add_subdirectory(cluster)
  add_subdirectory(model)
endif()
if(PERDIX_HAS_CUDA)
  add_subdirectory(device)
  add_subdirectory(kernels)
  add_subdirectory(modules)
endif()
# A sanitized libperdix-capture.so loads only into programs with the same sanitizers.
if(PERDIX_HAS_CUDA AND NOT PERDIX_SANITIZE)
  add_subdirectory(preload)
endif()
if(PERDIX_EXTRAS)
  add_subdirectory(bench)
  add_subdirectory(capi)
  add_subdirectory(examples)
endif()
