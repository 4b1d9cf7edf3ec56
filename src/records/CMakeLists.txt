perdix_library(records SOURCES decoder.cpp formats.cpp frame.cpp render_pool.cpp rendering.cpp
  USES perdix_os perdix_format)
# Or position-independent code could not inline the calls that each frame goes through.
target_compile_options(perdix_records PRIVATE -fno-semantic-interposition)
