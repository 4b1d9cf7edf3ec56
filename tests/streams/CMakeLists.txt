perdix_test(streams SOURCES name_test.cpp USES perdix_streams)
