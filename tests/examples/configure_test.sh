#!/usr/bin/env bash
# What CMake makes of PERDIX_TESTS and PERDIX_CUDA. Nothing is built.
# shellcheck source=tests/examples/harness.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/harness.sh"

unset CUDACXX
# CMake does not search for what has a value already.
no_nvcc=-DPERDIX_NVCC=OFF
no_relacy=-DPERDIX_relacy_INCLUDE=OFF
no_gtest=-DCMAKE_DISABLE_FIND_PACKAGE_GTest=ON

# configure STATUS [CMAKE_OPTION...]
configure() { run "$1" cmake -S "$root" -B build "${@:2}"; }

# CMake wraps its errors.
expect_said() { [[ $(tr -s ' \n' ' ' <err) == *"$1"* ]] || fail "CMake did not say: $1"; }

make_old_nvcc() {
  mkdir old
  printf '#!/bin/sh\necho "Cuda compilation tools, release 11.8, V11.8.89"\n' >old/nvcc
  chmod +x old/nvcc
}

test_needs_no_test_library_and_no_nvcc_by_default() {
  configure 0 "$no_nvcc" "$no_relacy" "$no_gtest"
  expect_said 'nvcc was not found. Building the host side only.'
  [[ ! -e build/tests ]] || fail 'the tests were configured'
}

test_tests_without_their_libraries_name_the_remedy() {
  configure 1 -DPERDIX_CUDA=OFF -DPERDIX_TESTS=ON "$no_relacy"
  expect_said 'did not find Relacy.'
  expect_line err '^ +scripts/setup test$'
  configure 1 "$no_gtest"
  expect_said 'did not find GoogleTest with gMock or Relacy.'
}

test_cuda_that_is_asked_for_must_be_found() {
  configure 1 -DPERDIX_CUDA=ON "$no_nvcc"
  expect_said 'PERDIX_CUDA is ON, but nvcc was not found.'
  configure 1 "$no_nvcc"
  expect_said 'PERDIX_CUDA is ON, but nvcc was not found.'
}

test_an_old_nvcc_is_an_error_only_if_cuda_is_asked_for() {
  make_old_nvcc
  PATH=$scratch/old:$PATH configure 0
  expect_said 'is CUDA 11.8, and 12.8 or later is needed. Building the host side only.'
  PATH=$scratch/old:$PATH configure 1 -DPERDIX_CUDA=ON
  expect_said "PERDIX_CUDA is ON, but $scratch/old/nvcc is CUDA 11.8"
}

test_a_named_compiler_must_work_unless_cuda_is_off() {
  make_old_nvcc
  CUDACXX=/nowhere/nvcc configure 1
  expect_said 'CUDACXX is set, but /nowhere/nvcc does not run'
  CUDACXX=$scratch/old/nvcc configure 1
  expect_said "CUDACXX is set, but $scratch/old/nvcc is CUDA 11.8"
  configure 1 -DCMAKE_CUDA_COMPILER=/bin/true
  expect_said 'CMAKE_CUDA_COMPILER is set, but /bin/true is not a CUDA compiler.'
  CUDACXX=/nowhere/nvcc configure 0 -DPERDIX_CUDA=OFF
}

"test_$case_name"
