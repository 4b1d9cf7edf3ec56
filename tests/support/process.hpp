#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "os/process.hpp"

namespace perdix::test {

/// How long a test waits for something that should happen at once, before it fails.
constexpr std::chrono::seconds kDeadline{40};

/// Whether `condition` came to hold before the deadline.
bool eventually(const std::function<bool()>& condition);

/// Not if it only waits to be reaped. Once it is false, the process's sockets are closed and its locks are free.
bool is_running(pid_t process);

struct Outcome {
  int status;
  std::string out;
  std::string err;
};

/// A running program, which is killed if the test leaves it behind. Calls throw when the deadline passes.
class Process {
 public:
  enum class Io {
    pipes,
    terminal,  // For standard input and output.
    session,   // As after a login: a controlling terminal, for standard error too.
  };

  explicit Process(const std::vector<std::string>& arguments, Io io = Io::pipes,
                   std::vector<std::string> variables = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }
  /// The master side, unless Io::pipes.
  int terminal() const { return output_.get(); }
  void signal(int number) const;

  /// Collects output meanwhile, so that neither side blocks the other. Stops early if the program closes its input.
  void send(std::string_view bytes);
  /// Returns all of standard output so far.
  const std::string& await(std::string_view text);
  /// A view asks for focus events at a time of its own choosing, so that is left out of the output.
  void await_focus_request();
  bool wants_focus() const { return wants_focus_; }
  /// Closes standard input, and waits for the end.
  Outcome finish();

 private:
  void take_focus_requests(std::size_t from);
  /// One round of reading, and of writing from `input`.
  void exchange(std::string_view& input, std::chrono::steady_clock::time_point deadline);

  pid_t pid_ = 0;
  bool running_ = true;
  bool has_terminal_ = false;
  bool wants_focus_ = false;
  bool output_open_ = true;
  os::Fd input_;
  os::Fd output_;
  os::Fd errors_;
  std::string out_;
  std::string err_;
};

}  // namespace perdix::test
