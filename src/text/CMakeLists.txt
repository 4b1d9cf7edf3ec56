# Apart from the rest, so that producers can use it without linking RE2.
perdix_library(utf8 SOURCES utf8.cpp)

perdix_library(text
  SOURCES ascii.cpp escape_parser.cpp harmless.cpp last_line.cpp line.cpp line_builder.cpp line_builder_moves.cpp
          modes.cpp page.cpp regex.cpp scrolling.cpp sieve.cpp style.cpp width.cpp
  USES perdix_utf8 perdix_re2 perdix_utf8proc)
