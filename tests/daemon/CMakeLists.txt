perdix_system_test(daemon SOURCES lifetime_test.cpp peers_test.cpp USES perdix::perdix perdix_protocol perdix_ring)
