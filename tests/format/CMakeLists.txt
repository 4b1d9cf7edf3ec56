perdix_test(format SOURCES printf_test.cpp USES perdix_format)
