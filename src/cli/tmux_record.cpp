#include <algorithm>
#include <thread>

#include "cli/commands.hpp"
#include "client/location.hpp"
#include "os/clock.hpp"
#include "os/process.hpp"
#include "protocol/instance.hpp"
#include "shell/tmux.hpp"
#include "streams/name.hpp"
#include "text/sanitizer.hpp"
#include "text/width.hpp"

namespace perdix::cli {
namespace {

constexpr std::size_t kMaxSessionColumns = 40;
constexpr std::chrono::seconds kStartingTime{5};
constexpr std::chrono::milliseconds kStartingInterval{20};

bool is_live(const std::string& name) {
  return std::ranges::count(client::Location().list({.max_ended = 0}), name, &streams::Info::title) > 0;
}

std::string pane_format(const std::string& pane, const std::string& what) {
  return shell::tmux({"display-message", "-p", "-t", pane, what});
}

/// `tmux/SESSION/pane7`, numbered if another server has such a pane too. This starts the daemon, so that a failure to
/// is seen: nobody hears what a pane's pipe says.
std::string name_for(const std::string& pane) {
  std::string session = text::keep_start(text::printable(pane_format(pane, "#{session_name}")), kMaxSessionColumns);
  std::ranges::replace_if(session, [](char c) { return c == '/' || c == '{' || c == '}'; }, '_');
  const std::string plain = "tmux/" + session + "/pane" + pane_format(pane, "#{pane_id}").substr(1);
  std::string name = plain;
  for (unsigned number = 2; is_live(name); ++number) {
    name = streams::numbered_name(plain, number);
  }
  streams::check_name(name);
  return name;
}

std::string start(const std::string& pane) {
  const std::string name = name_for(pane);
  // The pipe gets the environment that the server began with, not the one that it has been given since.
  std::string command = "exec env RANK= WORLD_SIZE= SLURM_PROCID= SLURM_STEP_NUM_TASKS=";
  const protocol::Instance instance = protocol::Instance::from_environment();
  for (const std::string& variable : instance.variables()) command += ' ' + shell::shell_word(variable);
  // Through a shell once more, since env would take a path with = in it for a variable.
  command += R"( /bin/sh -c 'exec "$0" pipe -- "$1"' )" + shell::shell_word(os::this_program().native()) + ' ' +
             shell::shell_word(name);
  // What an option holds is not expanded again.
  shell::tmux({"set-option", "-p", "-t", pane, "@perdix-pipe", command});
  shell::tmux({"pipe-pane", "-t", pane, "#{@perdix-pipe}"});
  shell::tmux({"set-option", "-p", "-u", "-t", pane, "@perdix-pipe"});
  shell::tmux({"set-option", "-p", "-t", pane, "@perdix-recording", name});
  // Until its stream is live, the pipe cannot be told from someone else's.
  const auto deadline = os::Clock::now() + kStartingTime;
  while (!is_live(name) && os::Clock::now() < deadline) std::this_thread::sleep_for(kStartingInterval);
  return "recording into " + name;
}

std::string toggle(const std::string& pane) {
  if (pane_format(pane, "#{pane_pipe}") != "1") return start(pane);
  const std::string name = pane_format(pane, "#{@perdix-recording}");
  // The option outlasts a recording whose pipe the user has replaced.
  if (name.empty() || !is_live(name)) throw Error("this pane is piped elsewhere already; 'pipe-pane' ends that");
  shell::tmux({"pipe-pane", "-t", pane});
  shell::tmux({"set-option", "-p", "-u", "-t", pane, "@perdix-recording"});
  return "stopped recording into " + name;
}

}  // namespace

int tmux_record(Flags& flags) {
  std::string pane;
  flags.positional("PANE", pane, "As tmux names it").required();
  flags.parse();
  std::string outcome;
  try {
    outcome = toggle(pane);
  } catch (const Error& error) {
    outcome = text::printable(error.what());
  }
  std::string message = "perdix: ";
  for (const char c : shell::drawn_as_is(outcome))
    message.append(c == '%' ? 2 : 1, c);  // It goes through strftime too.
  shell::tmux({"display-message", "-d", "4000", "-t", pane, message});
  return 0;
}

}  // namespace perdix::cli
