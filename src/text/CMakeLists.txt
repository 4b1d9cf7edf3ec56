perdix_library(text
  SOURCES escape_parser.cpp sanitizer.cpp last_line.cpp line.cpp line_builder.cpp line_builder_moves.cpp
          modes.cpp page.cpp regex.cpp scrolling.cpp splicer.cpp style.cpp width.cpp
  USES perdix_utf8 perdix_re2 perdix_utf8proc)
