perdix_library(feed SOURCES feed.cpp USES perdix_history perdix_protocol perdix_streams)
