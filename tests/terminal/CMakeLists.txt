perdix_test(terminal
  SOURCES footer_test.cpp job_screen_test.cpp merged_view_test.cpp screen_test.cpp transcriber_test.cpp
  USES perdix_terminal perdix_utf8proc)
perdix_system_test(beside-tmux SOURCES tmux_test.cpp USES perdix_client perdix_protocol)
target_compile_definitions(beside-tmux-tests PRIVATE PERDIX_RECORDINGS="${CMAKE_CURRENT_SOURCE_DIR}/recordings")
