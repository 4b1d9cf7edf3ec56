# Every process of a job loads it, so it has no constructors, needs only the C library and is never sanitized.
add_library(perdix_preload SHARED preload.cpp)
target_include_directories(perdix_preload PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(perdix_preload PRIVATE CUDA::toolkit ${CMAKE_DL_LIBS})
target_compile_features(perdix_preload PRIVATE cxx_std_20)
# dlsym has to end in a tail call, whatever the build type.
target_compile_options(perdix_preload PRIVATE -O2 -foptimize-sibling-calls -fno-exceptions -fno-rtti
  -Wall -Wextra -Wshadow $<$<BOOL:${PERDIX_WERROR}>:-Werror>)
target_link_options(perdix_preload PRIVATE -Wl,--as-needed -Wl,--no-undefined -Wl,-Bsymbolic-functions -static-libgcc
  "-Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
set_target_properties(perdix_preload PROPERTIES
  OUTPUT_NAME perdix-preload LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/perdix")
add_dependencies(perdix_preload perdix_capture)
