perdix_library(os SOURCES fd.cpp files.cpp mapping.cpp process.cpp socket.cpp USES Threads::Threads)
