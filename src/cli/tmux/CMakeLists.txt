target_sources(perdix PRIVATE pick.cpp picker.cpp record.cpp segment.cpp tmux.cpp)
