#include "bench/harness/daemon.hpp"

#include <fcntl.h>

#include <cstdlib>

#include "bench/harness/proc.hpp"
#include "bench/harness/waiting.hpp"
#include "protocol/dial.hpp"

namespace perdix::bench {
namespace {

os::Path instance_under(const os::Path& folder) { return folder / "instance"; }

std::string last_line(std::string text) {
  while (text.ends_with('\n')) text.pop_back();
  return text.substr(text.rfind('\n') + 1);
}

}  // namespace

void Daemon::choose_instance(const os::Path& folder) {
  setenv("PERDIX_DIR", instance_under(folder).c_str(), 1);
  // A daemon that dies must fail the run, and not be replaced by a detached one that would outlive it.
  setenv("PERDIX_DAEMON", (folder / "no-second-perdixd").c_str(), 1);
}

protocol::Channel Daemon::connect() {
  std::optional<protocol::Channel> daemon = protocol::connect_if_running(protocol::Instance::from_environment());
  if (!daemon) throw protocol::Disconnected();
  return std::move(*daemon);
}

protocol::Status Daemon::status() {
  protocol::Channel daemon = connect();
  daemon.send(protocol::GetStatus{});
  return daemon.expect<protocol::Status>(kTimeout);
}

Daemon::Daemon(const os::Path& program, os::Path folder, std::vector<std::string> variables)
    : command_{.arguments = {program}, .variables = std::move(variables)}, folder_(std::move(folder)) {
  start();
}

void Daemon::start() {
  const os::Path log = folder_ / "perdixd-output";
  const os::Fd output = os::open_file(log, O_WRONLY | O_CREAT | O_TRUNC);
  command_.output = command_.errors = output.get();
  process_.emplace(command_);
  const protocol::Instance instance = protocol::Instance::from_environment();
  nap_until("perdixd to listen", [&] {
    if (process_->has_ended()) throw Error("perdixd did not start: " + last_line(os::read_file(log)));
    return protocol::connect_if_running(instance).has_value();
  });
  status();
}

Daemon::~Daemon() {
  process_.reset();
  std::error_code ignored;
  std::filesystem::remove_all(instance_under(folder_), ignored);
}

void Daemon::await_quiet() const {
  constexpr std::chrono::milliseconds kQuietTime{100};
  nap_until("perdixd to be idle", [&] {
    const Seconds before = processor_time();
    std::this_thread::sleep_for(kQuietTime);
    return processor_time() - before < kQuietTime / 20;
  });
}

Seconds Daemon::processor_time() const {
  const std::optional<Seconds> time = processor_time_of(process_->id());
  if (!time) throw Error("cannot read perdixd's CPU time");
  return *time;
}

std::optional<std::uint64_t> Daemon::memory(const char* field) const { return memory_of(process_->id(), field); }

}  // namespace perdix::bench
