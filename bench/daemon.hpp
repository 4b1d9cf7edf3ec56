#pragma once

#include <cstdint>
#include <optional>

#include "child.hpp"

namespace perdix::bench {

/// A perdixd with an empty history, which goes when this does. There is one at a time, at this process's PERDIX_DIR.
class Daemon {
 public:
  /// Points this process and its children at an instance under `folder`. Before any thread starts.
  static void choose_instance(const os::Path& folder);

  /// Returns once it listens.
  Daemon(const os::Path& program, const os::Path& folder);
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;
  ~Daemon();

  /// The most memory that it has had resident, in bytes. Nothing where the system does not say.
  std::optional<std::uint64_t> peak_memory() const;

 private:
  os::Path instance_;
  std::optional<Child> process_;
};

}  // namespace perdix::bench
