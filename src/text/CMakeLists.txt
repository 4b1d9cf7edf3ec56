perdix_library(text
  SOURCES escape_parser.cpp line.cpp modes.cpp regex.cpp sanitizer.cpp scrolling.cpp splicer.cpp style.cpp width.cpp
  USES perdix_utf8 perdix_re2 perdix_utf8proc)
