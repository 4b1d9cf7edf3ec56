target_sources(perdix PRIVATE bash_line.cpp complete.cpp offers.cpp)
