perdix_library(kernels SOURCES clock.cu strings.cu tokens.cu USES perdix_device)
