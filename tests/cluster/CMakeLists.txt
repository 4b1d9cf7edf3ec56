perdix_script_tests(cluster)

add_library(poor_disk MODULE poor_disk.cpp)
set_target_properties(poor_disk PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
