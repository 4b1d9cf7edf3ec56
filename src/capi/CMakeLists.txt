add_library(perdix_c SHARED array.cpp boundary.cpp long_print.cpp streams.cpp tokens.cpp)
add_library(perdix::c ALIAS perdix_c)
perdix_configure(perdix_c)
target_compile_definitions(perdix_c PRIVATE PERDIX_VERSION="${PROJECT_VERSION}")
# Not perdix::perdix, which would put the build folder's path into it.
target_link_libraries(perdix_c PRIVATE perdix_writer perdix_producer perdix_format perdix_streams)
add_dependencies(perdix_c perdixd)
if(PERDIX_HAS_CUDA)
  target_link_libraries(perdix_c PRIVATE perdix_kernels perdix_device)
  target_sources(perdix_c PRIVATE gpu_with_cuda.cpp)
  target_include_directories(perdix_c PRIVATE "${PROJECT_SOURCE_DIR}/kernels")
else()
  target_sources(perdix_c PRIVATE gpu_without_cuda.cpp)
endif()

set(exports "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
set_target_properties(perdix_c PROPERTIES
  OUTPUT_NAME perdix SOVERSION 0 LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib" LINK_DEPENDS "${exports}")
# Never unloaded, since its threads and fork handlers last as long as the process.
target_link_options(perdix_c PRIVATE "-Wl,--version-script=${exports}" -Wl,-z,nodelete)
if(NOT PERDIX_SANITIZE)
  # The process may have loaded an older libstdc++ already, as conda's Python does.
  target_link_options(perdix_c PRIVATE -static-libstdc++ -static-libgcc -Wl,--no-undefined)
endif()
