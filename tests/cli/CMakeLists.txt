perdix_system_test(cli
  SOURCES bulk_test.cpp commands_test.cpp config_test.cpp container_test.cpp filter_test.cpp gaps_test.cpp grep_test.cpp
          hosts_test.cpp input_test.cpp job_reading_test.cpp last_test.cpp plain_test.cpp reading_test.cpp
          slips_test.cpp survey_test.cpp tail_test.cpp terminal_test.cpp times_test.cpp tokens_test.cpp
  USES perdix::perdix perdix_output perdix_flags perdix_protocol perdix_records perdix_ring perdix_text perdix_warps)

perdix_program(crashing-program SOURCES crashing_program.cpp USES perdix::perdix)
set_target_properties(crashing-program PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
add_dependencies(cli-tests crashing-program)
