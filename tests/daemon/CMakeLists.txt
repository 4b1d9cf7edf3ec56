perdix_system_test(daemon
  SOURCES crash_daemon_test.cpp crash_producer_test.cpp crash_storm_test.cpp
          ledger_test.cpp lifetime_test.cpp limits_test.cpp
          peers_descriptors_test.cpp peers_formats_test.cpp peers_producers_test.cpp peers_test.cpp peers_users_test.cpp
          versions_test.cpp
  USES perdix::perdix perdix_protocol perdix_records perdix_ring perdix_tokens)
target_compile_definitions(daemon-tests PRIVATE PERDIX_SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/samples")
perdix_script_tests(replace)

perdix_program(crash-victim SOURCES crash_victim.cpp USES perdix::perdix perdix_os)
target_include_directories(crash-victim PRIVATE "${PROJECT_SOURCE_DIR}/tests")
set_target_properties(crash-victim PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
add_dependencies(daemon-tests crash-victim)

perdix_system_test(metrics SOURCES metrics_test.cpp scale_test.cpp USES perdix::perdix perdix_producer perdix_protocol perdix_records perdix_ring perdix_history)
target_compile_definitions(metrics-tests PRIVATE PERDIX_OPERATIONS_PAGE="${PROJECT_SOURCE_DIR}/docs/operations.md")

# Without sanitizers, since they are loaded into every program that a test starts.
add_library(disk_faults MODULE disk_faults.cpp)
add_library(pretend_cores MODULE pretend_cores.cpp)
perdix_system_test(disk
  SOURCES accounting_storm_test.cpp disk_formats_test.cpp disk_test.cpp flood_test.cpp worker_thread_test.cpp
          removal_test.cpp retention_test.cpp read_ahead_test.cpp
  USES perdix::perdix perdix_drain perdix_history perdix_producer perdix_protocol perdix_records perdix_ring)
target_compile_definitions(disk-tests PRIVATE PERDIX_DISK_FAULTS="$<TARGET_FILE:disk_faults>"
  PERDIX_PRETEND_CORES="$<TARGET_FILE_NAME:pretend_cores>")
add_dependencies(disk-tests disk_faults pretend_cores)
