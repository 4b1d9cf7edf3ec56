perdix_library(os
  SOURCES digest.cpp fd.cpp files.cpp mapping.cpp process.cpp process_table.cpp pty.cpp runtime_folder.cpp signals.cpp
          socket.cpp
  USES Threads::Threads perdix_xxhash)
