perdix_system_test(format SOURCES arrays_test.cpp printf_test.cpp USES perdix_format)
target_compile_definitions(format-tests PRIVATE PERDIX_PYTHON_CASES="${CMAKE_CURRENT_SOURCE_DIR}/python_cases.py")
