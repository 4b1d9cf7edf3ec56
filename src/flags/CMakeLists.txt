perdix_library(flags SOURCES flags.cpp parse.cpp USES perdix_os perdix_text CLI11::CLI11)
