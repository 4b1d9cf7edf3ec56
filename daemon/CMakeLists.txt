perdix_program(perdixd
  SOURCES descriptors.cpp detach.cpp drain.cpp handles.cpp importer.cpp log.cpp main.cpp metrics.cpp pty_feed.cpp
          ring_gauge.cpp server.cpp session.cpp source.cpp succession.cpp token_streams.cpp upkeep.cpp
  USES perdix_os perdix_streams perdix_ring perdix_protocol perdix_history perdix_text perdix_tokens
       perdix_libuv perdix_spdlog perdix_feed perdix_flags perdix_parcels)
target_compile_definitions(perdixd PRIVATE PERDIX_VERSION="${PROJECT_VERSION}")
