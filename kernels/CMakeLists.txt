perdix_library(kernels SOURCES clock.cu strings.cu USES perdix_device)
