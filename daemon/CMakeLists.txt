# What moves frames and parcels into history. It has no loop of its own, so tests and fuzzers can drive it.
perdix_library(storing SOURCES descriptors.cpp importer.cpp log.cpp partner.cpp source.cpp tandem.cpp token_streams.cpp
  USES perdix_os perdix_streams perdix_ring perdix_history perdix_text perdix_tokens perdix_spdlog perdix_parcels)

perdix_program(perdixd
  SOURCES detach.cpp drain.cpp handles.cpp main.cpp metrics.cpp remover.cpp ring_gauge.cpp server.cpp session.cpp
          succession.cpp upkeep.cpp
  USES perdix_storing perdix_os perdix_streams perdix_ring perdix_protocol perdix_history perdix_text perdix_tokens
       perdix_libuv perdix_feed perdix_flags perdix_parcels)
target_compile_definitions(perdixd PRIVATE PERDIX_VERSION="${PROJECT_VERSION}")
