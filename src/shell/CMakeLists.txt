perdix_library(shell SOURCES bash_line.cpp tmux.cpp USES perdix_os)
