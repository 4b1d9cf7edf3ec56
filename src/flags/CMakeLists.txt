perdix_library(flags SOURCES config.cpp flags.cpp parse.cpp size.cpp values.cpp USES perdix_os perdix_streams CLI11::CLI11)
