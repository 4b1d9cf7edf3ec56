perdix_program(perdixd
  SOURCES detach.cpp drain.cpp feed.cpp handles.cpp log.cpp main.cpp pty_feed.cpp server.cpp session.cpp source.cpp
  USES perdix_os perdix_streams perdix_ring perdix_protocol perdix_history perdix_text
       perdix_libuv perdix_spdlog CLI11::CLI11)
target_compile_definitions(perdixd PRIVATE PERDIX_VERSION="${PROJECT_VERSION}")
