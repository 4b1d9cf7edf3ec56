#include "daemon/notify/command_run.hpp"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <utility>

#include "daemon/common/log.hpp"
#include "os/process.hpp"
#include "streams/name.hpp"

namespace perdix::daemon {
namespace {

constexpr std::chrono::seconds kTimeForCommand{30};
constexpr std::size_t kMaxSaidBytes = 500;

const char* word_for(Notice::Event event) { return event == Notice::Event::attention ? "attention" : "failure"; }

}  // namespace

std::string CommandRun::title(const Notice& notice) {
  return std::string("the notify command for the ") + word_for(notice.event) + " of " + streams::quoted(notice.stream);
}

CommandRun::CommandRun(const std::string& command, const Notice& notice)
    : title_(title(notice)), deadline_(os::Clock::now() + kTimeForCommand) {
  os::Pipe errors = os::make_pipe();
  process_ = os::spawn({.arguments = {"/bin/sh", "-c", command},
                        .variables = {std::string("PERDIX_EVENT=") + word_for(notice.event),
                                      "PERDIX_STREAM=" + notice.stream, "PERDIX_MESSAGE=" + notice.message,
                                      "PERDIX_EXIT=" + (notice.exit ? std::to_string(*notice.exit) : "")},
                        .errors = errors.writing.get(),
                        .has_own_group = true});
  errors_ = std::move(errors.reading);
  log::debug(title_ + " has started");
}

void CommandRun::read_errors() {
  if (!os::wait_for(errors_.get(), POLLIN, std::chrono::seconds(0))) return;
  std::array<char, 65536> buffer{};
  if (const ssize_t count = read(errors_.get(), buffer.data(), buffer.size()); count > 0)
    said_.append(buffer.data(), count);
  said_.erase(0, said_.size() - std::min(said_.size(), kMaxSaidBytes));
}

bool CommandRun::poll() {
  int status = 0;
  const pid_t reaped = waitpid(process_, &status, WNOHANG);
  read_errors();
  if (reaped == 0) {
    if (os::Clock::now() >= deadline_ && !std::exchange(is_overdue_, true)) kill(-process_, SIGKILL);
    return false;
  }
  if (status == 0) return true;
  std::string failure = WIFEXITED(status) ? " exited with " + std::to_string(WEXITSTATUS(status))
                                          : " died of signal " + std::to_string(WTERMSIG(status));
  if (is_overdue_) failure = " was killed after " + std::to_string(kTimeForCommand.count()) + " s";
  said_.erase(said_.find_last_not_of('\n') + 1);
  log::warn(title_ + failure + (said_.empty() ? "" : ": " + said_));
  return true;
}

}  // namespace perdix::daemon
