perdix_system_test(tiles
  SOURCES assembly_test.cpp command_test.cpp drawing_test.cpp line_format_test.cpp
  USES perdix::perdix perdix_tiles perdix_protocol perdix_records perdix_ring perdix_streams)

# For python/tests/test_tiles.py.
perdix_program(triton-lines
  SOURCES triton_lines.cpp
  USES perdix::perdix perdix_os perdix_protocol perdix_records perdix_ring perdix_test_support GTest::gmock)
set_target_properties(triton-lines PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
target_include_directories(triton-lines PRIVATE "${PROJECT_SOURCE_DIR}/tests")
