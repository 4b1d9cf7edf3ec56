perdix_library(kernels SOURCES arrays.cu clock.cu strings.cu tokens.cu USES perdix_device)
# nvcc registers a file's kernels in a constructor. These have to come before a program's static GlobalStream.
# The quotes are for the shell that nvcc runs.
target_compile_options(perdix_kernels PRIVATE
  "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-Xcompiler='-D__constructor__=constructor(101)'>")
