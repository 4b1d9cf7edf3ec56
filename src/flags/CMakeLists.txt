perdix_library(flags SOURCES config.cpp flags.cpp parse.cpp USES perdix_os CLI11::CLI11)
