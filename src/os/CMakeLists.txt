perdix_library(os
  SOURCES digest.cpp fd.cpp files.cpp mapping.cpp process.cpp process_table.cpp pty.cpp runtime_folder.cpp signals.cpp
          socket.cpp
  USES Threads::Threads perdix_xxhash)
# Before glibc 2.34 these are libraries of their own.
target_link_libraries(perdix_os INTERFACE ${CMAKE_DL_LIBS} rt)
