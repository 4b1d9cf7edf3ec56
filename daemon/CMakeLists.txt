# It has no loop of its own, so tests and fuzzers can drive it.
perdix_library(drain
  SOURCES common/descriptors.cpp common/log.cpp drain/alarms.cpp drain/claim.cpp drain/drain.cpp drain/importer.cpp drain/maintenance.cpp
          drain/naming.cpp drain/read_ahead.cpp drain/remover.cpp drain/ring_gauge.cpp drain/source.cpp drain/token_streams.cpp
          drain/worker_thread.cpp notify/command_run.cpp notify/notice_queue.cpp notify/notifier.cpp
  USES perdix_os perdix_streams perdix_records perdix_ring perdix_protocol perdix_history perdix_text perdix_tokens perdix_spdlog
       perdix_format perdix_parcels)

perdix_program(perdixd
  SOURCES main.cpp server/detach.cpp server/handles.cpp server/metrics.cpp server/profiling.cpp server/server.cpp server/session.cpp
          server/takeover.cpp
  USES perdix_drain perdix_os perdix_streams perdix_records perdix_ring perdix_protocol perdix_history perdix_libuv perdix_feed
       perdix_flags perdix_parcels)
target_compile_definitions(perdixd PRIVATE PERDIX_VERSION="${PROJECT_VERSION}")
