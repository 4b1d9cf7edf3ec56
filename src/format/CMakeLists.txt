perdix_library(format
  SOURCES arrays.cpp braces.cpp digits.cpp element_type.cpp format.cpp printf_field.cpp python_field.cpp)
