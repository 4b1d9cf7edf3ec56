// The commands of `perdix`, a file each.
#pragma once

#include "cli/flags.hpp"

namespace perdix::cli {

int pipe(Flags& flags);
int ls(Flags& flags);
int cat(Flags& flags);
int tail(Flags& flags);
int grep(Flags& flags);
int last(Flags& flags);
int attach(Flags& flags);
int pty(Flags& flags);
int run_bridge(Flags& flags);
int status(Flags& flags);
int stop(Flags& flags);

// For the scripts in completions/, and for perdix.tmux.
int complete(Flags& flags);
int tmux_pick(Flags& flags);
int tmux_record(Flags& flags);
int tmux_segment(Flags& flags);

/// These and the jobs' commands, in the order of the help.
std::vector<Command> all_commands();

}  // namespace perdix::cli
