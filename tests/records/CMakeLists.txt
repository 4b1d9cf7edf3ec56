perdix_test(records SOURCES frame_test.cpp USES perdix_records perdix_ring perdix_os)
