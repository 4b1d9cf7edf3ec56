perdix_library(ring
  SOURCES annex.cpp assembler.cpp control.cpp definitions.cpp formats.cpp frame.cpp pages.cpp reader.cpp ring_set.cpp
  USES perdix_os perdix_format perdix_tokens)
