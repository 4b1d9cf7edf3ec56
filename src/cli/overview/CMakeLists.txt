target_sources(perdix PRIVATE feed.cpp tile_screens.cpp watch.cpp)
target_link_libraries(perdix PRIVATE perdix_overview)
