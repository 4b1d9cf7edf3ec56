perdix_library(utf8 SOURCES ascii.cpp utf8.cpp)
