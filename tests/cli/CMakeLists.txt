perdix_system_test(cli SOURCES commands_test.cpp filter_test.cpp plain_test.cpp reading_test.cpp terminal_test.cpp
  USES perdix::perdix)
