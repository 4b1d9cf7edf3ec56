perdix_library(feed SOURCES audience.cpp feed.cpp USES perdix_history perdix_protocol perdix_streams)
