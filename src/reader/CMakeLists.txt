perdix_library(reader SOURCES event_reader.cpp list_streams.cpp table_reader.cpp
  USES perdix_os perdix_streams perdix_records perdix_client perdix_metrics)
