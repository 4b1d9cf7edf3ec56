perdix_library(history
  SOURCES arrival.cpp batch.cpp block.cpp cap.cpp census.cpp chunk.cpp compression.cpp cursor.cpp cursor_gaps.cpp
          departures.cpp erasure.cpp file_closer.cpp files.cpp folder_watch.cpp index.cpp loader.cpp log.cpp
          log_writer.cpp marks.cpp mirror.cpp mirror_changes.cpp names.cpp owner.cpp removal.cpp reserve.cpp
          retention.cpp segment.cpp segment_ranges.cpp selector.cpp sparing.cpp store.cpp store_disk.cpp
          store_expiry.cpp stream_state.cpp summary.cpp syncer.cpp thinning.cpp
  USES perdix_os perdix_streams perdix_xxhash perdix_zstd nlohmann_json::nlohmann_json)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  target_sources(perdix_history PRIVATE checksum_avx2.cpp checksum_avx512.cpp)
  target_compile_definitions(perdix_history PRIVATE PERDIX_HAS_WIDE_CHECKSUMS)
  set_source_files_properties(checksum_avx2.cpp PROPERTIES COMPILE_OPTIONS -mavx2)
  # GCC 12 takes its own intrinsics' undefined vectors for a mistake.
  set_source_files_properties(checksum_avx512.cpp PROPERTIES COMPILE_OPTIONS
    "-mavx512f;$<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized;-Wno-maybe-uninitialized>")
endif()
