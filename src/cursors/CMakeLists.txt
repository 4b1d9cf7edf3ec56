perdix_library(cursors SOURCES choice.cpp file.cpp pruner.cpp USES perdix_os perdix_streams perdix_xxhash perdix_cereal)
