#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>

#include "cli/commands.hpp"
#include "job/child.hpp"
#include "job/preload.hpp"
#include "job/program.hpp"
#include "job/wrapper.hpp"
#include "os/files.hpp"
#include "output/output.hpp"
#include "output/tty.hpp"
#include "protocol/instance.hpp"
#include "streams/name.hpp"
#include "streams/rank.hpp"
#include "text/sanitizer.hpp"
#include "views/views.hpp"

namespace perdix::cli {
namespace {

constexpr std::size_t kLongestDefaultName = 64;  // Repairing it to UTF-8 may triple it.

std::string default_name(const std::string& first_word) {
  const std::string name = text::printable(job::program_name(first_word).value_or("").substr(0, kLongestDefaultName));
  return name.empty() ? "job" : name;
}

/// The error leaves the value out, since standard error may be recorded too.
void refuse_assignment(const std::string& first_word) {
  const std::string variable = first_word.substr(0, first_word.find('='));
  const auto is_of_a_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  if (variable.empty() || variable == first_word || !std::ranges::all_of(variable, is_of_a_name)) return;
  if (first_word.find(' ') != std::string::npos)
    throw WrongUsage("'" + variable + "=...' is no command; " + job::kShellLineAdvice);
  throw WrongUsage("'" + variable + "=...' is no command; put it first, as in '" + variable + "=... perdix run CMD'");
}

/// The ranks of a launcher inherit its terminal, but it is none of theirs.
bool is_run_from_terminal() {
  return isatty(STDOUT_FILENO) != 0 && isatty(STDERR_FILENO) != 0 && output::is_in_foreground() &&
         !os::variable("TORCHELASTIC_RUN_ID") && !streams::this_rank().is_one_of_several;
}

/// Two that made one terminal raw in turn would each put back what they found. Nothing if another has it.
std::optional<os::Fd> claim_terminal() {
  const char* path = ttyname(STDOUT_FILENO);
  os::Fd terminal(path != nullptr ? open(path, O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC) : -1);
  if (terminal && !os::lock_if_able(terminal)) return std::nullopt;
  return terminal;
}

/// A shell ends a script or a loop at Ctrl-C only if the signal reaches it and also ends its command.
int conclude(const job::Exit& exit, bool shell_has_signal) {
  if (!exit.was_interrupted || exit.status != 128 + SIGINT || getsid(0) == getpid()) return exit.status;
  if (!shell_has_signal) ::kill(0, SIGINT);
  throw output::Interrupted(SIGINT);
}

std::optional<terminal::Size> callers_size() {
  for (const int fd : {STDOUT_FILENO, STDERR_FILENO, STDIN_FILENO}) {
    if (const auto size = output::screen_size(fd)) return size;
  }
  return std::nullopt;
}

int run_on_terminal(const job::Order& order, bool detached, bool shares_terminal) {
  if (shares_terminal) output::detach_key();  // A bad one is refused before the job starts.
  termios modes{};
  const bool has_modes = shares_terminal && tcgetattr(STDIN_FILENO, &modes) == 0 && (modes.c_lflag & ICANON) != 0;
  const detail::u64 since = os::wall_time();
  const job::HeldJob held = job::hold(order, job::first_size(callers_size()),
                                      has_modes ? std::optional(modes) : std::nullopt, shares_terminal);
  if (detached) {
    output::print(held.name + "\n");
    return 0;
  }
  std::optional<views::KernelFollower> kernels;
  if (order.preload) kernels.emplace(job::kernel_job(held.name, held.key), since);
  return conclude(views::view_inline(held, kernels ? &*kernels : nullptr, shares_terminal), false);
}

/// For a job that uses perdix itself after it has changed its folder or its home.
void pass_on_instance() try {
  setenv("PERDIX_DIR", protocol::Instance::from_environment().hosts_folder().c_str(), 1);
} catch (const Error&) {
  return;  // The recording fails for the same reason, and says it.
}

}  // namespace

int run_job(Flags& flags) {
  job::Order order;
  std::optional<std::string> name;
  bool detached = false;
  bool wants_terminal = false;
  bool wants_kernels = false;
  flags.toggle("-d,--detach", detached, "Start it on a terminal of its own, print its name and return");
  flags.toggle("-t,--tty", wants_terminal, "Give it a terminal even in a script or a pipeline");
  flags.toggle("--kernels", wants_kernels, "Record and show what its GPU kernels print, as the stream NAME/kernels");
  flags.option("-n,--name", "NAME", name, "The stream's name; by default the program's, made unique");
  flags.rest("CMD", order.command, "The command and its arguments").required().completes(Kind::command);
  flags.parse();
  refuse_assignment(order.command.front());
  order.name = streams::expand_name(name.value_or(default_name(order.command.front())));
  order.is_named = name.has_value();
  streams::check_name(order.name);
  if (wants_kernels) {
    streams::check_kernel_job_name(order.name);
    order.preload = job::find_preload_library();
  }

  std::signal(SIGCHLD, SIG_DFL);  // Where it is ignored, no exit status is kept.
  pass_on_instance();
  const bool wants_keyboard =
      !detached && (wants_terminal ? output::screen_size() && output::is_in_foreground() : is_run_from_terminal());
  const std::optional<os::Fd> claim = wants_keyboard ? claim_terminal() : std::nullopt;
  try {
    if (detached || wants_terminal || claim) return run_on_terminal(order, detached, claim.has_value());
    return conclude(job::wrap(order, views::output_with_kernels(os::wall_time()), output::complain), true);
  } catch (const job::CannotStart& error) {
    output::complain(error.what());
    return error.status();
  }
}

}  // namespace perdix::cli
