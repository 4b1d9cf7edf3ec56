#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "os/files.hpp"

namespace perdix::os {

/// An environment variable that is set and not empty.
std::optional<std::string> variable(const char* name);

Path this_program();
/// Beside this program, or else in an absolute folder of PATH.
std::optional<Path> find_program(std::string_view name);

struct Pipe {
  Fd reading;
  Fd writing;
};
Pipe make_pipe();

struct Command {
  std::vector<std::string> arguments;  // The first is the program's path.
  std::vector<std::string> variables;  // NAME=value, over those of this process.
  // Standard input, output and error. /dev/null stands in for -1.
  int input = -1;
  int output = -1;
  int errors = -1;
  /// In their place: a terminal that becomes the controlling one of a new session.
  std::optional<Path> terminal;
  bool has_own_group = false;
  bool takes_foreground = false;       // Of `input`, which is this process's controlling terminal.
  bool keeps_ignored_signals = false;  // Except SIGPIPE, which perdix's programs ignore for their own sake.
};

/// As `exec` wants them, with a null at the end.
std::vector<char*> pointers_to(const std::vector<std::string>& strings);

/// Starts a program with default signal handling. Safe in a process with threads or a CUDA context.
pid_t spawn(const Command& command);

/// The exit status, or 128 + N for signal N. Nothing if something else reaped the process first.
std::optional<int> wait_for_exit(pid_t process);

/// Whether it has begun to exit and has not been reaped.
bool is_exiting(pid_t process);

/// Whether it has a controlling terminal, and is in the foreground there.
bool has_foreground(pid_t process);

struct Birth {
  pid_t parent;
  std::string time;  // In the kernel's own units.
};
/// Nothing if it has gone, or is hidden.
std::optional<Birth> birth_of(pid_t process);

/// Parents come before their children.
std::vector<pid_t> descendants_of(pid_t root);

/// Forks a process that is no child of this one, and returns true in it. Call it before any thread is started.
bool fork_orphan();

/// Closes every other descriptor, and puts /dev/null in place of the standard three.
void close_all_but(const std::vector<int>& kept);
/// Starts a session, and does the same.
void leave_session(const Fd& kept);

/// How many cores this thread may run on.
unsigned usable_cores();

/// A thread that takes none of the program's signals.
std::thread background_thread(const char* name, std::function<void()> work);

}  // namespace perdix::os
