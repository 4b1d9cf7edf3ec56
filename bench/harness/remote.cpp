#include "bench/harness/remote.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <nlohmann/json.hpp>

#include "bench/harness/command.hpp"
#include "os/socket.hpp"

namespace perdix::bench {
namespace {

// PyTorch may have to come from a cold disk.
constexpr std::chrono::seconds kStartTimeout{120};

}  // namespace

Remote::Remote(const Run& run, std::string name, JobMode mode, const std::vector<std::string>& program,
               const std::vector<std::string>& arguments)
    : run_(run), name_(std::move(name)), mode_(mode) {
  const os::Path socket = run.folder / (name_ + ".socket");
  listener_ = os::listen_at(socket);
  std::vector<std::string> words;
  if (mode != JobMode::plain) words = {run.beside_program("perdix"), "run", "--kernels", "-n", name_};
  if (mode == JobMode::detached) words.emplace_back("-d");
  if (mode != JobMode::plain) words.emplace_back("--");
  words.insert(words.end(), program.begin(), program.end());
  words.push_back(socket);
  words.insert(words.end(), arguments.begin(), arguments.end());

  const os::Fd file = os::open_file(output(), O_WRONLY | O_CREAT | O_EXCL);
  started_ = Clock::now().time_since_epoch();
  child_.emplace(os::Command{.arguments = words, .output = file.get(), .errors = STDERR_FILENO});
}

nlohmann::json Remote::await_ready() {
  constexpr std::chrono::milliseconds kTimeBetweenChecks{100};
  if (mode_ == JobMode::detached) child_->await_success();
  const Clock::time_point deadline = Clock::now() + (mode_ == JobMode::detached ? kTimeout : kStartTimeout);
  while (!os::wait_for(listener_.get(), POLLIN, kTimeBetweenChecks)) {
    if (mode_ != JobMode::detached && child_->has_ended()) fail("ended before it connected");
    if (Clock::now() > deadline) fail("did not connect in time");
  }
  socket_ = os::accept_from(listener_).value_or(os::Fd());
  if (!socket_) fail("went away as it connected");
  return receive(kStartTimeout);
}

nlohmann::json Remote::ask(u32 number) {
  if (!os::send_some(socket_, std::to_string(number) + '\n')) fail("ended early");
  return receive(kTimeout);
}

nlohmann::json Remote::receive(std::chrono::seconds timeout) {
  std::array<char, 256> buffer{};
  std::string line;
  while (!line.ends_with('\n')) {
    if (!os::wait_for(socket_.get(), POLLIN, timeout)) {
      fail("did not answer within " + std::to_string(timeout.count()) + " s");
    }
    const std::string_view more = os::read_some(socket_.get(), buffer, "the answer of " + name_);
    if (more.empty()) fail("ended without an answer");
    line += more;
  }
  return nlohmann::json::parse(line);
}

void Remote::finish() {
  socket_.reset();
  try {
    child_->await_success();
    if (std::string ignored; mode_ == JobMode::detached) time_command(run_, {"wait", name_}, ignored);
  } catch (const Error& error) {
    fail(std::string("did not end well: ") + error.what());
  }
}

void Remote::fail(const std::string& what) const {
  constexpr std::size_t kMaxShownBytes = 600;
  std::string said;
  if (mode_ == JobMode::detached) {
    // With --raw the name means the job alone, and not its kernel stream too.
    time_command(run_, {"cat", "--raw", name_}, said);
  } else {
    said = os::read_file(output(), kMaxShownBytes);
  }
  throw Error(name_ + " " + what + (said.empty() ? "" : ". Its output begins:\n" + said.substr(0, kMaxShownBytes)));
}

}  // namespace perdix::bench
