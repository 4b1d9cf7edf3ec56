perdix_library(streams
  SOURCES earliest.cpp kernel_stream.cpp name.cpp pattern.cpp rank.cpp stream.cpp
  USES perdix_os perdix_utf8)
