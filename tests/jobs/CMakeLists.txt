perdix_test(scanner SOURCES keys_test.cpp scanner_test.cpp USES perdix_job perdix_terminal perdix_text)
perdix_system_test(jobs
  SOURCES control_test.cpp exact_name_test.cpp holder_test.cpp inline_test.cpp kernels_test.cpp leftovers_test.cpp notify_test.cpp scripting_test.cpp
    secrets_test.cpp torchrun_test.cpp transcript_test.cpp wrapper_test.cpp
  USES perdix::perdix perdix_drain perdix_protocol)

perdix_program(kernel-job SOURCES kernel_job.cpp USES perdix::perdix perdix_os perdix_streams)
set_target_properties(kernel-job PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
add_dependencies(jobs-tests kernel-job)
target_compile_definitions(jobs-tests PRIVATE PERDIX_KERNEL_JOB="$<TARGET_FILE:kernel-job>")
