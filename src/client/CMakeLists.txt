perdix_library(client
  SOURCES folder_feed.cpp folders.cpp host.cpp host_pattern.cpp jobs.cpp listing.cpp location.cpp merger.cpp pulse.cpp
          reader.cpp subscription.cpp
  USES perdix_os perdix_streams perdix_records perdix_protocol perdix_history perdix_feed perdix_cereal)
