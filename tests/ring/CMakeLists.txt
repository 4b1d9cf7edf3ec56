perdix_test(ring
  SOURCES definitions_test.cpp relay_test.cpp ring_test.cpp value_reader_test.cpp warp_test.cpp
  USES perdix_records perdix_ring perdix_os)
