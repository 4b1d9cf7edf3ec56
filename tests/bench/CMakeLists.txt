perdix_test(bench SOURCES checker_test.cpp peer_test.cpp printed_lines_test.cpp program_test.cpp report_test.cpp
  USES perdix_bench perdix_producer perdix_records perdix_ring perdix_os)
target_compile_definitions(bench-tests PRIVATE PERDIX_BENCH_PROGRAM="$<TARGET_FILE:perdix-bench>")
add_dependencies(bench-tests perdix-bench perdixd perdix)
