# A user's project. scripts/package-check copies it out of the checkout, with some of the examples.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES C CXX ${CUDA})

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(perdix GIT_REPOSITORY "${REPOSITORY}" GIT_TAG "${TAG}")
  FetchContent_MakeAvailable(perdix)
else()
  find_package(perdix 0.2 REQUIRED)
endif()

add_executable(from-threads hello_host.cpp)
target_link_libraries(from-threads PRIVATE perdix::perdix)
install(TARGETS from-threads)

add_executable(from-c example.c)
target_link_libraries(from-c PRIVATE perdix::c)

if(CUDA)
  add_executable(from-kernel hello.cu)
  target_link_libraries(from-kernel PRIVATE perdix::perdix)
endif()
