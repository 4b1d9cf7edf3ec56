perdix_system_test(kernels-gpu SOURCES strings_test.cpp USES perdix::perdix)
