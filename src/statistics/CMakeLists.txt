# Only libperdix has it, so that a C++ program's binary does not carry its kernels.
if(PERDIX_HAS_CUDA)
  perdix_library(statistics SOURCES kernel.cu on_gpu.cpp on_host.cpp plan.cpp watch.cpp workspaces.cpp
    USES perdix_format perdix_writer perdix_producer perdix_device)
else()
  perdix_library(statistics SOURCES on_host.cpp plan.cpp watch.cpp without_cuda.cpp
    USES perdix_format perdix_writer perdix_producer)
endif()
