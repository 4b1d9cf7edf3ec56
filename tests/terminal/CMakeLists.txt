perdix_test(terminal SOURCES footer_test.cpp job_screen_test.cpp merged_view_test.cpp screen_test.cpp
  USES perdix_terminal perdix_utf8proc)
