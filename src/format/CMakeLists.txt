perdix_library(format
  SOURCES arrays.cpp braces.cpp digits.cpp element_type.cpp finding.cpp format.cpp metrics.cpp printf_field.cpp
          python_field.cpp statistics.cpp)
