perdix_library(text
  SOURCES escape_parser.cpp harmless.cpp last_line.cpp line.cpp line_builder.cpp line_builder_moves.cpp modes.cpp page.cpp scrolling.cpp sieve.cpp style.cpp utf8.cpp
          regex.cpp width.cpp
  USES perdix_re2 perdix_utf8proc)
