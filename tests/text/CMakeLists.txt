perdix_test(text
  SOURCES ascii_test.cpp escape_parser_test.cpp sanitizer_test.cpp splicer_test.cpp utf8_test.cpp width_test.cpp
  USES perdix_text perdix_utf8proc)
