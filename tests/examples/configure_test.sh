#!/usr/bin/env bash
# What CMake makes of PERDIX_TESTS, PERDIX_CUDA and a machine that lacks something. Nothing is built.
# shellcheck source=tests/examples/harness.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/harness.sh"

unset CUDACXX PERDIX_CUDA
# CMake does not search for what has a value already.
no_nvcc=-Dperdix_nvcc=OFF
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

test_needs_no_test_library_and_with_auto_no_nvcc() {
  configure 0 -DPERDIX_CUDA=AUTO "$no_nvcc" "$no_relacy" "$no_gtest"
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

test_no_nvcc_is_an_error_until_cuda_is_turned_off() {
  configure 1 "$no_nvcc"
  expect_said 'nvcc was not found'
  expect_line err '^ +PERDIX_CUDA=OFF pip install'
  PERDIX_CUDA=OFF configure 0
  configure 0
}

test_an_old_nvcc_is_an_error_even_with_auto() {
  make_old_nvcc
  PATH=$scratch/old:$PATH configure 1 -DPERDIX_CUDA=AUTO
  expect_said "$scratch/old/nvcc (the first nvcc found) is CUDA 11.8, and 12.8 or later is needed"
}

test_one_message_names_all_that_is_missing_and_the_remedies() {
  configure 1 "$no_nvcc" -DPERDIX_re2_LIBRARY=OFF -DPERDIX_cereal_INCLUDE=OFF -DCMAKE_DISABLE_FIND_PACKAGE_fmt=ON
  [[ $(grep -c 'CMake Error' err) == 1 ]] || fail 'there was not one error'
  expect_said 'needs it - fmt was not found - cereal was not found - re2 was not found'
  expect_line err '^ +apt-get install libfmt-dev libcereal-dev libre2-dev$'
  expect_line err '^ +conda create .* re2 '
  expect_said 'scripts/wheel'
}

test_a_named_compiler_must_work_unless_cuda_is_off() {
  make_old_nvcc
  CUDACXX=/nowhere/nvcc configure 1
  expect_said '/nowhere/nvcc (CUDACXX) does not run'
  CUDACXX=$scratch/old/nvcc configure 1
  expect_said "$scratch/old/nvcc (CUDACXX) is CUDA 11.8"
  configure 1 -DCMAKE_CUDA_COMPILER=/bin/true
  expect_said '/bin/true (CMAKE_CUDA_COMPILER) is not a CUDA compiler'
  CUDACXX=/nowhere/nvcc configure 0 -DPERDIX_CUDA=OFF
}

"test_$case_name"
