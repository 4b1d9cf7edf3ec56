perdix_library(kernels SOURCES arrays.cu clock.cu strings.cu tokens.cu USES perdix_device)
