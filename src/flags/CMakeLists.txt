perdix_library(flags
  SOURCES config.cpp flags.cpp parse.cpp size.cpp values.cpp
  USES perdix_os perdix_streams perdix_utf8 perdix_tomlplusplus CLI11::CLI11)
# toml++ 3.3 reaches an "unreachable" on its way to refusing an accented letter outside quotes.
set_source_files_properties(config.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=unreachable)
