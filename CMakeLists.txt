cmake_minimum_required(VERSION 3.22)
project(perdix VERSION 0.2.0 DESCRIPTION "Live output from GPUs, AI models and terminal jobs" LANGUAGES CXX)

option(PERDIX_TESTS "Build the tests, which need the libraries of scripts/setup test" OFF)
option(PERDIX_EXTRAS "Build perdix-bench and the examples" ${PROJECT_IS_TOP_LEVEL})
option(PERDIX_INSTALL "Give cmake --install perdix's files" ${PROJECT_IS_TOP_LEVEL})
option(PERDIX_WERROR "Treat compiler warnings as errors" OFF)
set(PERDIX_SANITIZE "" CACHE STRING "Sanitizers for host code, such as address,undefined")
option(PERDIX_FUZZ "Build the fuzzer, and the libraries for it. Needs clang, PERDIX_TESTS and PERDIX_SANITIZE" OFF)

if(PERDIX_FUZZ AND NOT (PERDIX_TESTS AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND PERDIX_SANITIZE MATCHES "address"))
  message(FATAL_ERROR "perdix: PERDIX_FUZZ needs clang, PERDIX_TESTS, and address in PERDIX_SANITIZE.")
endif()
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
if(NOT DEFINED CMAKE_UNITY_BUILD)
  # Each target as one unit is much quicker, since most of the time goes on the same headers and templates.
  set(CMAKE_UNITY_BUILD ON)
endif()
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

include(cmake/Requirements.cmake)
include(cmake/Cuda.cmake)
include(cmake/Dependencies.cmake)
perdix_stop_if_lacking()
include(cmake/Notices.cmake)
include(cmake/Targets.cmake)

add_subdirectory(src)
add_subdirectory(daemon)

# The one target that users link.
add_library(perdix_all INTERFACE)
add_library(perdix::perdix ALIAS perdix_all)
target_link_libraries(perdix_all INTERFACE perdix_writer perdix_producer perdix_reader)
add_dependencies(perdix_all perdixd)  # A program that is built alone still needs one to start.
target_compile_definitions(perdix_all INTERFACE PERDIX_DAEMON_PATH="$<TARGET_FILE:perdixd>")
if(PERDIX_HAS_CUDA)
  add_subdirectory(kernels)
  target_link_libraries(perdix_all INTERFACE perdix_kernels perdix_device)
  # See src/producer/device_reset.hpp. The second is for callers in libraries that are linked after perdix's.
  target_link_options(perdix_all INTERFACE
    $<HOST_LINK:LINKER:--wrap=cudaDeviceReset> $<HOST_LINK:LINKER:--undefined=__wrap_cudaDeviceReset>)
endif()

add_subdirectory(src/statistics EXCLUDE_FROM_ALL)
add_subdirectory(src/capi EXCLUDE_FROM_ALL)
if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(python)
endif()

if(PERDIX_EXTRAS)
  add_subdirectory(bench)
  add_subdirectory(examples)
endif()

if(PERDIX_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

# A sanitized library would need flags that the package does not pass on.
if(PERDIX_INSTALL AND NOT PERDIX_SANITIZE)
  add_subdirectory(packaging)
endif()
