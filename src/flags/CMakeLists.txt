perdix_library(flags
  SOURCES config.cpp flags.cpp parse.cpp slips.cpp times.cpp values.cpp
  USES perdix_os perdix_streams perdix_utf8 perdix_tomlplusplus CLI11::CLI11)
