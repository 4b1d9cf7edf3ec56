#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "streams/kernel_stream.hpp"

namespace perdix::job {

/// A wrapped job's standard output, where its kernels' lines go too.
class SharedOutput {
 public:
  virtual ~SharedOutput() = default;

  // For the pump.

  /// Takes output that was read from the job at that time. It waits while much is unwritten.
  virtual void write(std::string_view bytes, std::uint64_t time) = 0;
  /// It is raised once a write has failed. Nothing is written from then on.
  virtual int closed_event() const = 0;

  // For the supervisor.

  /// Begins to write all that it has taken, and all that kernels have committed.
  virtual void settle() = 0;
  virtual bool is_settled() const = 0;
  /// Why a write has failed, unless its reader has just gone.
  virtual std::string failure() const = 0;
};

/// `to` is -1 if it is closed. `changed_event` is raised whenever the output has settled.
using ShareOutput = std::function<std::unique_ptr<SharedOutput>(streams::KernelJob job, int to, int changed_event)>;

}  // namespace perdix::job
