perdix_test(statistics SOURCES scan_test.cpp USES perdix_statistics)
