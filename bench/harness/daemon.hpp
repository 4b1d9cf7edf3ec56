#pragma once

#include <cstdint>
#include <optional>

#include "bench/harness/child.hpp"
#include "bench/harness/waiting.hpp"
#include "protocol/channel.hpp"

namespace perdix::bench {

/// A perdixd with an empty history, which goes when this does. There is one at a time, at this process's PERDIX_DIR.
class Daemon {
 public:
  /// Points this process and its children at an instance under `folder`. Before any thread starts.
  static void choose_instance(const os::Path& folder);

  /// These throw if none runs.
  static protocol::Channel connect();
  static protocol::Status status();

  /// Starts it.
  Daemon(const os::Path& program, os::Path folder, std::vector<std::string> variables = {});
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;
  ~Daemon();

  /// With SIGKILL. Its history stays.
  void kill() { process_.reset(); }
  /// Returns once it answers.
  void start();

  /// Returns once it has done its background work, such as compressing.
  void await_quiet() const;
  Seconds processor_time() const;
  /// The most memory that it has had resident, in bytes. Nothing where the system does not say.
  std::optional<std::uint64_t> peak_memory() const { return memory("VmHWM"); }
  /// Its heap and stacks now. The peak also counts a producer's ring, which is mapped twice, as its pages are touched.
  std::optional<std::uint64_t> own_memory() const { return memory("RssAnon"); }

 private:
  std::optional<std::uint64_t> memory(const char* field) const;

  os::Command command_;
  os::Path folder_;
  std::optional<Child> process_;
};

}  // namespace perdix::bench
