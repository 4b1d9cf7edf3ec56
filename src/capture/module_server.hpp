// Giving each changed module, in each context where it runs, its way to the process's kernel stream.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "capture/loader.hpp"
#include "producer/core.hpp"
#include "streams/kernel_stream.hpp"

namespace perdix::capture {

/// A module that cannot be served prints the usual way, since its state stays empty.
class ModuleServer {
 public:
  /// Serves it in the current context, if there is one.
  void add(Changed changed);
  /// Returns its image, if it is one of these. The caller keeps that until the driver has unloaded it.
  std::unique_ptr<const std::string> remove(void* handle);
  /// Serves the libraries that have yet to be served in the current context. Usually it only compares two numbers.
  void serve_current_context();
  /// False while its modules print only to explain an assert, as PyTorch's do, and none has.
  bool expects_lines() const;
  /// The stack that a kernel of a module has gained.
  std::uint32_t added_stack(CUfunction kernel);

 private:
  struct Entry {
    Changed changed;
    std::set<std::uint64_t> contexts;  // Where serving it has been tried.
  };

  void serve(const Changed& changed);
  Writer writer();
  void widen_stack();

  std::mutex mutex_;
  std::map<void*, Entry> entries_;
  std::atomic<std::uint64_t> libraries_added_ = 0;

  std::mutex widening_;
  std::map<std::uint64_t, std::size_t> widened_stacks_;  // By context.

  std::once_flag made_;
  std::optional<streams::KernelStream> wanted_;
  std::once_flag opened_;
  std::optional<Stream> stream_;
  std::atomic<detail::ProducerCore*> core_ = nullptr;
  std::atomic<bool> expects_lines_ = false;
  std::atomic_flag has_warned_;
};

}  // namespace perdix::capture
