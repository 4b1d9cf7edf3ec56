perdix_system_test(reader SOURCES reader_test.cpp runs_test.cpp USES perdix::perdix)
