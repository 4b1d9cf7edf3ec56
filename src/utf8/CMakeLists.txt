perdix_library(utf8 SOURCES ascii.cpp base64.cpp utf8.cpp)
