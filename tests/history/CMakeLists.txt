perdix_system_test(history SOURCES history_test.cpp samples_test.cpp USES perdix_history perdix_streams)
target_compile_definitions(history-tests PRIVATE PERDIX_SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/samples")
