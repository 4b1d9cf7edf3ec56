add_library(perdix_c SHARED array.cpp boundary.cpp captured_work.cpp gpu_reader.cpp host_copies.cpp packed.cpp
  print_line.cpp python.cpp python_native.cpp python_statistics.cpp python_table.cpp reader.cpp streams.cpp
  tokens.cpp)
add_library(perdix::c ALIAS perdix_c)
perdix_configure(perdix_c)
target_compile_definitions(perdix_c PRIVATE PERDIX_VERSION="${PROJECT_VERSION}")
# Not perdix::perdix, which would put the build folder's path into it.
target_link_libraries(perdix_c PRIVATE perdix_statistics perdix_writer perdix_producer perdix_reader perdix_format perdix_streams)
target_link_libraries(perdix_c PRIVATE perdix_client perdix_metrics perdix_os)
add_dependencies(perdix_c perdixd)
if(PERDIX_HAS_CUDA)
  target_link_libraries(perdix_c PRIVATE perdix_kernels perdix_device)
  target_sources(perdix_c PRIVATE gpu_with_cuda.cpp)
else()
  target_sources(perdix_c PRIVATE gpu_without_cuda.cpp)
endif()

set_target_properties(perdix_c PROPERTIES
  OUTPUT_NAME perdix SOVERSION 0 LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
perdix_self_contained(perdix_c)
