perdix_system_test(view SOURCES attach_test.cpp leaving_test.cpp pacer_test.cpp present_screen_test.cpp
  reports_test.cpp
  USES perdix_terminal)
