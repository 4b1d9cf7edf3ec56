perdix_system_test(feed SOURCES locking_test.cpp retiring_test.cpp
  USES perdix_feed perdix_history perdix_protocol perdix_streams)
