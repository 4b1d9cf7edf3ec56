target_sources(perdix PRIVATE keyboard.cpp)
