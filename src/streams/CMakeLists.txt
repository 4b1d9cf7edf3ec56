perdix_library(streams SOURCES name.cpp pattern.cpp stream.cpp USES perdix_os perdix_utf8proc)
