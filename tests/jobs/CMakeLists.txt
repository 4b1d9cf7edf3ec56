perdix_test(scanner SOURCES keys_test.cpp scanner_test.cpp USES perdix_job perdix_terminal perdix_text)
perdix_system_test(jobs
  SOURCES exact_name_test.cpp holder_test.cpp inline_test.cpp leftovers_test.cpp scripting_test.cpp secrets_test.cpp
    torchrun_test.cpp wrapper_test.cpp)
