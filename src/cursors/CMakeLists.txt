perdix_library(cursors SOURCES choice.cpp file.cpp USES perdix_os perdix_streams perdix_xxhash perdix_cereal)
