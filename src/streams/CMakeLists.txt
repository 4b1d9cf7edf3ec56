perdix_library(streams SOURCES kernel_stream.cpp name.cpp pattern.cpp stream.cpp USES perdix_os perdix_utf8)
