perdix_system_test(follow SOURCES commands_test.cpp mirror_test.cpp pulse_test.cpp
  USES perdix_client perdix_feed perdix_history perdix_protocol perdix_streams)
