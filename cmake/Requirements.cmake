# Gathers all that this machine lacks, so that one message can name it and say what to do.

# perdix_lacks(WHAT [DEBIAN_PACKAGE])
function(perdix_lacks what)
  set_property(GLOBAL APPEND PROPERTY PERDIX_LACKED "${what}")
  set_property(GLOBAL APPEND PROPERTY PERDIX_LACKED_PACKAGES ${ARGN})
endfunction()

function(perdix_stop_if_lacking)
  get_property(lacked GLOBAL PROPERTY PERDIX_LACKED)
  get_property(packages GLOBAL PROPERTY PERDIX_LACKED_PACKAGES)
  if(NOT lacked)
    return()
  endif()
  list(JOIN lacked "\n  - " lacked)
  list(JOIN packages " " packages)
  # CMake does not wrap lines that are indented.
  set(text "perdix cannot be built here:\n  - ${lacked}\n")
  if(packages)
    string(APPEND text "On Debian or Ubuntu, with root:\n  apt-get install ${packages}\n")
  endif()
  # All of it, since conda-forge's compiler does not see the system's libraries.
  string(APPEND text "Without root, conda-forge has all that is needed. Activate this, and use a new build folder:\n"
    "  conda create -n perdix -c conda-forge python pip cxx-compiler cmake ninja pkg-config cuda-nvcc cuda-version=12.8 "
    "cereal cli11 elfutils fmt libutf8proc libuv lz4-c nlohmann_json re2 'spdlog>=1.15' tomlplusplus xxhash zlib zstd\n")
  if(perdix_cuda_problem)
    string(APPEND text "To use a CUDA Toolkit of 12.8 or later, load its module or set CUDACXX to its nvcc. "
      "To build without GPU support:\n  PERDIX_CUDA=OFF pip install ...\n  cmake -DPERDIX_CUDA=OFF ...\n")
  endif()
  message(FATAL_ERROR "${text}The wheel needs none of this: scripts/wheel builds it. See docs/installing.md.")
endfunction()

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12)
  perdix_lacks("${CMAKE_CXX_COMPILER} is GCC ${CMAKE_CXX_COMPILER_VERSION}, and 12 or later is needed (CXX names it)" g++-12)
elseif(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 14)
  perdix_lacks("${CMAKE_CXX_COMPILER} is clang ${CMAKE_CXX_COMPILER_VERSION}, and 14 or later is needed (CXX names it)" clang-14)
endif()
