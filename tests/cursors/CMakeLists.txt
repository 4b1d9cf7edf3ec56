perdix_system_test(cursors
  SOURCES choice_test.cpp file_test.cpp following_test.cpp layout_test.cpp readers_test.cpp resuming_test.cpp
  USES perdix::perdix perdix_cursors perdix_streams)
target_compile_definitions(cursors-tests PRIVATE PERDIX_CURSOR_SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/samples")
