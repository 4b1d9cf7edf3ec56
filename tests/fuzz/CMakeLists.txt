# In every build's compile database, for the linter, but built only with PERDIX_FUZZ.
add_library(perdix_fuzz_targets OBJECT EXCLUDE_FROM_ALL
  cursor_targets.cpp drain_targets.cpp format_targets.cpp history_targets.cpp input.cpp main.cpp module_targets.cpp
  parcel_targets.cpp protocol_targets.cpp ring_targets.cpp terminal_targets.cpp text_targets.cpp token_targets.cpp
  typed_targets.cpp)
perdix_configure(perdix_fuzz_targets)
target_include_directories(perdix_fuzz_targets PRIVATE "${PROJECT_SOURCE_DIR}/tests")
target_compile_definitions(perdix_fuzz_targets PRIVATE PERDIX_SAMPLES="${PROJECT_SOURCE_DIR}/tests/history/samples"
  PERDIX_MODULE_SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/samples")
target_link_libraries(perdix_fuzz_targets PRIVATE perdix_cereal perdix_utf8proc)
if(NOT PERDIX_FUZZ)
  return()
endif()

perdix_program(perdix-fuzz SOURCES $<TARGET_OBJECTS:perdix_fuzz_targets>
  USES perdix_output perdix_shell perdix_drain perdix_cursors perdix_flags perdix_format perdix_history perdix_job
       perdix_modules perdix_overview perdix_parcels perdix_protocol perdix_records perdix_ring perdix_streams perdix_terminal
       perdix_text perdix_tokens perdix_os perdix_utf8proc)
target_link_options(perdix-fuzz PRIVATE -fsanitize=fuzzer)
set_target_properties(perdix-fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")

# A test for each target that the program lists.
file(GENERATE OUTPUT "${CMAKE_CURRENT_BINARY_DIR}/list_tests.cmake" CONTENT [=[
set(program [[$<TARGET_FILE:perdix-fuzz>]])
execute_process(COMMAND "${program}" --list OUTPUT_VARIABLE targets)
string(REGEX MATCHALL "[^\n]+" targets "${targets}")
if(NOT targets)
  set(targets NOT_BUILT)
endif()
foreach(target IN LISTS targets)
  add_test(Fuzz.${target} "${program}" --target=${target} --brief)
  set_tests_properties(Fuzz.${target} PROPERTIES TIMEOUT 120)
endforeach()
]=])
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES "${CMAKE_CURRENT_BINARY_DIR}/list_tests.cmake")
