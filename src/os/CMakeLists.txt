perdix_library(os SOURCES fd.cpp files.cpp mapping.cpp process.cpp process_table.cpp pty.cpp signals.cpp socket.cpp USES Threads::Threads)
