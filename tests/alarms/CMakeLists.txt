perdix_system_test(alarms
  SOURCES first_test.cpp shown_test.cpp
  USES perdix::perdix perdix_format perdix_producer perdix_protocol perdix_records perdix_ring)
target_compile_definitions(alarms-tests PRIVATE PERDIX_CHECKOUT="${PROJECT_SOURCE_DIR}")
