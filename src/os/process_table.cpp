// The part of process.hpp that reads /proc.
#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <map>
#include <sstream>

#include "os/process.hpp"

namespace perdix::os {
namespace {

constexpr unsigned kExitingFlag = 4;    // Linux's PF_EXITING.
constexpr long kPidfdSendSignal = 424;  // Linux before 5.1 lacks the call, and its headers the number.

std::string folder_of(pid_t process) { return "/proc/" + std::to_string(process); }

}  // namespace

std::optional<ProcessState> state_of(pid_t process) {
  // As in "42 (a name) S 17 …". proc(5) lists the fields.
  std::string stat;
  std::getline(std::ifstream(folder_of(process) + "/stat"), stat, '\0');
  const std::size_t name_start = stat.find('(') + 1;
  const std::size_t name_end = stat.rfind(") ");
  if (name_end == std::string::npos) return std::nullopt;
  ProcessState state{.id = process, .name = stat.substr(name_start, name_end - name_start)};
  std::istringstream fields(stat.substr(name_end + 2));
  const auto skip = [&fields](int count) -> std::istream& {
    for (std::string field; count > 0; --count) fields >> field;
    return fields;
  };
  char letter = 0;
  unsigned flags = 0;
  int threads = 0;
  fields >> letter >> state.parent >> state.group;
  skip(2) >> state.foreground >> flags;
  skip(10) >> threads;
  skip(1) >> state.born;
  skip(10) >> state.ignored_signals >> state.caught_signals;
  state.is_exiting = (flags & kExitingFlag) != 0;
  state.is_stopped = letter == 'T';
  state.has_ended = (letter == 'Z' || letter == 'X') && threads <= 1;  // The letter is only the main thread's.
  return fields ? std::optional(state) : std::nullopt;
}

bool has_foreground(pid_t process) {
  const std::optional<ProcessState> state = state_of(process);
  return state && state->foreground > 0 && state->foreground == state->group;
}

std::vector<pid_t> all_processes() {
  std::vector<pid_t> all;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", ignored)) {
    const auto process = static_cast<pid_t>(std::strtol(entry.path().filename().c_str(), nullptr, 10));
    if (process > 0) all.push_back(process);
  }
  return all;
}

bool is_alive(const ProcessState& process) {
  const std::optional<ProcessState> now = state_of(process.id);
  return now && now->is_same_as(process) && !now->has_ended;
}

void signal_process(const ProcessState& process, int signal) {
  // The descriptor stands for whichever process has the id now, so the check that follows holds for it.
  const Fd handle(open(folder_of(process.id).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!is_alive(process)) return;
  if (syscall(kPidfdSendSignal, handle.get(), signal, nullptr, 0) == 0 || errno == ESRCH) return;
  kill(process.id, signal);
}

std::vector<pid_t> descendants_of(pid_t root) {
  std::multimap<pid_t, pid_t> children;
  for (const pid_t process : all_processes()) {
    if (const std::optional<ProcessState> state = state_of(process)) children.emplace(state->parent, process);
  }
  std::vector<pid_t> tree{root};
  for (std::size_t i = 0; i < tree.size(); ++i) {
    while (const auto child = children.extract(tree[i])) tree.push_back(child.mapped());
  }
  return {tree.begin() + 1, tree.end()};
}

}  // namespace perdix::os
