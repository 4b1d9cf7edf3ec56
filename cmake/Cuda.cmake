# Sets PERDIX_HAS_CUDA, and enables the CUDA language where it is true.
set(PERDIX_HAS_CUDA OFF)
set(perdix_left_out "the DeviceBuffer layer, writing from kernels, and the GPU tests and benchmarks")

if(NOT PERDIX_CUDA)
  message(STATUS "perdix: PERDIX_CUDA is off. Building the host side only. Left out: ${perdix_left_out}.")
  return()
endif()

if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  find_program(PERDIX_NVCC nvcc PATHS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES bin)
  if(NOT PERDIX_NVCC)
    message(NOTICE "perdix: nvcc was not found. Building the host side only. Left out: ${perdix_left_out}.")
    return()
  endif()
  execute_process(COMMAND "${PERDIX_NVCC}" --version OUTPUT_VARIABLE perdix_nvcc_banner)
  string(REGEX MATCH "release ([0-9]+\\.[0-9]+)" perdix_nvcc_banner "${perdix_nvcc_banner}")
  if(CMAKE_MATCH_1 VERSION_LESS 12.8)
    message(NOTICE "perdix: ${PERDIX_NVCC} is CUDA ${CMAKE_MATCH_1}, and 12.8 or later is needed. "
                   "Building the host side only. Left out: ${perdix_left_out}.")
    return()
  endif()
  file(REAL_PATH "${PERDIX_NVCC}" perdix_nvcc)
  set(CMAKE_CUDA_COMPILER "${perdix_nvcc}" CACHE FILEPATH "CUDA compiler")
endif()

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  # Machine code from Turing to Hopper, and PTX for the cards after it.
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
endif()
enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)
set(PERDIX_HAS_CUDA ON)
