perdix_test(tokens SOURCES detokenizer_test.cpp files_test.cpp stop_test.cpp table_test.cpp
  USES perdix_tokens perdix_producer perdix_test_support perdix_os)
