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
  /// Of `input`, which is this process's controlling terminal. It needs `has_own_group` and all three descriptors.
  bool takes_foreground = false;
  bool keeps_ignored_signals = false;  // Except SIGPIPE, which perdix's programs ignore for their own sake.
};

/// As `exec` wants them, with a null at the end.
std::vector<char*> pointers_to(const std::vector<std::string>& strings);

/// Starts a program with default signal handling. Safe in a process with threads or a CUDA context.
pid_t spawn(const Command& command);

/// The exit status, or 128 + N for signal N. Nothing if something else reaped the process first.
std::optional<int> wait_for_exit(pid_t process);

/// What the system says of a process at one moment.
struct ProcessState {
  pid_t id = 0;
  std::string name;
  pid_t parent = 0;
  pid_t group = 0;
  pid_t foreground = 0;     // The group that has its controlling terminal, or -1.
  std::string born;         // In the kernel's own units.
  bool is_exiting = false;  // It has begun to exit, and has not been reaped.
  bool has_ended = false;   // It only waits to be reaped.
  bool is_stopped = false;
  unsigned long ignored_signals = 0;
  unsigned long caught_signals = 0;

  bool ignores(int signal) const { return ((ignored_signals >> (signal - 1)) & 1) != 0; }
  bool catches(int signal) const { return ((caught_signals >> (signal - 1)) & 1) != 0; }
  /// An id alone is given to another process sooner or later.
  bool is_same_as(const ProcessState& other) const { return id == other.id && born == other.born; }
};

/// Nothing if it has gone, or is hidden.
std::optional<ProcessState> state_of(pid_t process);
/// Whether it has a controlling terminal, and is in the foreground there.
bool has_foreground(pid_t process);
/// The ids of all processes that are not hidden.
std::vector<pid_t> all_processes();
bool is_alive(const ProcessState& process);
/// Does nothing if another process has its id by now.
void signal_process(const ProcessState& process, int signal);

/// Parents come before their children.
std::vector<pid_t> descendants_of(pid_t root);

/// Forks a process that is no child of this one, and returns true in it. Call it before any thread is started.
bool fork_orphan();

/// Closes every other descriptor, and puts /dev/null in place of the standard three.
void close_all_but(const std::vector<int>& kept);
/// Starts a session, and does the same.
void leave_session(const Fd& kept);

/// The kernel's number for this thread.
pid_t thread_id();
bool is_main_thread();

/// How many cores this thread may run on.
unsigned usable_cores();

/// A thread that takes none of the program's signals.
std::thread background_thread(const char* name, std::function<void()> work);

}  // namespace perdix::os
