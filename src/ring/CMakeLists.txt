perdix_library(ring SOURCES assembler.cpp control.cpp frame.cpp pages.cpp reader.cpp ring_set.cpp USES perdix_os)
