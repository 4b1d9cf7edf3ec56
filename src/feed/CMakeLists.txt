perdix_library(feed SOURCES follower_index.cpp feed.cpp USES perdix_history perdix_protocol perdix_streams)
