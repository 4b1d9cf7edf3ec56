perdix_library(history
  SOURCES block.cpp chunk.cpp compression.cpp cursor.cpp cursor_gaps.cpp departures.cpp disposal.cpp files.cpp
          index.cpp loader.cpp log.cpp log_writer.cpp marks.cpp retention.cpp segment.cpp selector.cpp store.cpp
          store_disk.cpp summary.cpp syncer.cpp
  USES perdix_os perdix_streams perdix_xxhash perdix_zstd nlohmann_json::nlohmann_json)
