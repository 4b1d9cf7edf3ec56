perdix_library(history
  SOURCES chunk.cpp cursor.cpp index.cpp log.cpp log_writer.cpp marks.cpp segment.cpp selector.cpp store.cpp
  USES perdix_os perdix_streams perdix_xxhash nlohmann_json::nlohmann_json)
