// The commands of `perdix`, a file each. Each declares its own flags, as flags/flags.hpp shows.
#pragma once

#include <string>
#include <vector>

#include "flags/flags.hpp"
#include "streams/pattern.hpp"

namespace perdix::cli {

using flags::Flag;
using flags::Flags;
using flags::Kind;
using flags::WrongUsage;
using streams::Patterns;

struct Command {
  const char* name;
  const char* summary;  // Null for a command that only perdix's own programs and scripts run.
  const char* example;  // As flags::Example takes it.
  /// Returns the exit status, or throws an Error to fail with a message.
  int (*run)(Flags& flags);
};

constexpr int kTimedOut = 124;

int pipe(Flags& flags);
int ls(Flags& flags);
int cat(Flags& flags);
int tail(Flags& flags);
int grep(Flags& flags);
int last(Flags& flags);
int show_tiles(Flags& flags);
int attach(Flags& flags);
int pty(Flags& flags);
int plot(Flags& flags);
int export_metrics(Flags& flags);
int run_job(Flags& flags);
int send(Flags& flags);
int wait(Flags& flags);
int kill(Flags& flags);
int rm(Flags& flags);
int run_bridge(Flags& flags);
int status(Flags& flags);
int stop(Flags& flags);

// For the scripts in completions/, and for perdix.tmux.
int complete(Flags& flags);
int tmux_pick(Flags& flags);
int tmux_record(Flags& flags);
int tmux_segment(Flags& flags);

/// In the order of the help.
std::vector<Command> all_commands();
/// Throws WrongUsage, which names the command that was probably meant.
Command find_command(const std::string& typed);

}  // namespace perdix::cli
