perdix_library(test_support SOURCES daemon_killer.cpp process.cpp sandbox.cpp tmux.cpp USES perdix_os nlohmann_json::nlohmann_json GTest::gtest)
target_include_directories(perdix_test_support PRIVATE "${PROJECT_SOURCE_DIR}/tests")
target_compile_options(perdix_test_support PRIVATE -O0)
