perdix_system_test(tmux SOURCES completion_test.cpp hostile_test.cpp plugin_test.cpp USES perdix::perdix)
target_compile_definitions(tmux-tests PRIVATE PERDIX_CHECKOUT="${PROJECT_SOURCE_DIR}")
