perdix_library(device SOURCES
  allocation.cpp cuda_stream.cpp driver.cpp launch.cpp library.cpp print.cpp runtime.cpp timer.cpp transfer.cpp)
# Never libcuda: the static runtime opens the driver on first use, so programs start on machines that have none.
target_link_libraries(perdix_device PUBLIC CUDA::cudart_static)
