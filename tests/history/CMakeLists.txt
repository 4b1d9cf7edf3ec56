perdix_system_test(history
  SOURCES compression_test.cpp damage_test.cpp departures_test.cpp history_test.cpp many_streams_test.cpp
          retention_test.cpp samples_test.cpp sparing_test.cpp
  USES perdix_history perdix_streams perdix_xxhash)
target_compile_definitions(history-tests PRIVATE PERDIX_SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/samples")
# Sanitized builds are too slow to damage every byte.
target_compile_definitions(history-tests PRIVATE PERDIX_DAMAGE_STEP=$<IF:${sanitized},29,1>)
