perdix_system_test(daemon SOURCES lifetime_test.cpp peers_test.cpp USES perdix::perdix perdix_protocol perdix_ring)

perdix_system_test(metrics SOURCES metrics_test.cpp scale_test.cpp USES perdix::perdix perdix_producer perdix_protocol perdix_ring perdix_history)
target_compile_definitions(metrics-tests PRIVATE PERDIX_OPERATIONS_PAGE="${PROJECT_SOURCE_DIR}/docs/operations.md")
