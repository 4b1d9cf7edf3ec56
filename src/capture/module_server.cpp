#include "capture/module_server.hpp"

#include <perdix/device.hpp>

#include "capture/own_output.hpp"
#include "capture/state.hpp"
#include "device/driver.hpp"
#include "modules/common.hpp"
#include "producer/console.hpp"
#include "producer/exit.hpp"
#include "producer/exit_status.hpp"
#include "producer/launching.hpp"
#include "producer/registry.hpp"

namespace perdix::capture {
namespace {

// Without perdix a process exits at once, and the lines of kernels that it has not waited for are lost.
constexpr std::chrono::seconds kExitWait{1};

constexpr State kUnservedState{
    .note_format =
        "perdix: a printf went the usual way and is not kept, since perdix cannot read its format: \"%.200s\"\n",
    .assert_format = "%s:%u: %s: block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%s` failed.\n"};

}  // namespace

Writer ModuleServer::writer() {
  std::call_once(made_, [this] {
    wanted_ = streams::kernel_stream();
    if (!wanted_) throw Error("the process has lost the variables that 'perdix run --kernels' set");
    producer::limit_wait_at_exit(kExitWait);
    auto& core = detail::ProducerCore::create({}, detail::ProducerCore::Manner::library);
    // Before the driver shuts down, which none of the producer's threads may see. Later kernels print the usual way.
    producer::at_exit([](int /*status*/, void* /*unused*/) {
      for (detail::ProducerCore* each : producer::all_cores()) each->close();
    });
    core_ = &core;
  });
  // If this throws, the driver prints the lines. No stream is left that would seem to say that there were none.
  detail::ProducerCore& core = *core_;
  detail::StreamAccess::start_gpu(&core);
  std::call_once(opened_, [&] {
    stream_.emplace(detail::StreamAccess::adopt(core, core.open({wanted_->name, wanted_->labels}), wanted_->name));
  });
  return stream_->writer();
}

/// Once, and again if the program has set the size anew.
void ModuleServer::widen_stack() {
  const std::scoped_lock held(widening_);
  std::size_t& widened = widened_stacks_[current_context_id().value_or(0)];
  if (stack_bytes() == widened) return;
  set_stack_bytes(stack_bytes() + modules::kStandInStackBytes);
  widened = stack_bytes();
}

void ModuleServer::serve(const Changed& changed) try {
  // Another thread can be capturing a graph, or this one, and that must not be spoilt.
  const detail::driver::ContextScope scope(detail::driver::current_context());
  void* const variable = changed.module.address_of(modules::kStateName);
  const CudaStream cuda_stream;
  const auto copy = [&](void* to, const void* from) {
    detail::check(cudaMemcpyAsync(to, from, sizeof(State), cudaMemcpyDefault, cuda_stream.get()), "cudaMemcpyAsync");
    cuda_stream.synchronize();
  };
  State state{};
  copy(&state, variable);
  if (state.writer.slot != nullptr) return;  // A green context shares its modules with the primary one.

  state = kUnservedState;
  state.writer = detail::WriterAccess::state(writer());
  if (changed.prints) pass_own_lines_on();
  if (changed.prints && !changed.asserts) expects_lines_ = true;
  if (changed.prints && changed.may_recurse) widen_stack();
  copy(variable, &state);
} catch (const Faulted&) {  // NOLINT(bugprone-empty-catch): no kernel runs there any more.
} catch (const std::exception& error) {
  if (!has_warned_.test_and_set()) producer::warn(std::string("kernels print the usual way: ") + error.what());
}

void ModuleServer::add(Changed changed) {
  Entry entry{std::move(changed)};
  if (const std::optional<std::uint64_t> context = current_context_id()) {
    entry.contexts.insert(*context);
    serve(entry.changed);
  }
  const Module module = entry.changed.module;
  const std::scoped_lock held(mutex_);
  // A context that has ended took its modules along, and their handles are used again.
  entries_.insert_or_assign(module.handle(), std::move(entry));
  if (module.is_library()) ++libraries_added_;
}

std::unique_ptr<const std::string> ModuleServer::remove(void* handle) {
  const std::scoped_lock held(mutex_);
  const auto node = entries_.extract(handle);
  return node ? std::move(node.mapped().changed.image) : nullptr;
}

std::uint32_t ModuleServer::added_stack(CUfunction kernel) {
  void* const module = module_of(kernel);
  const std::scoped_lock held(mutex_);
  const auto entry = entries_.find(module);
  if (entry == entries_.end()) return 0;
  const Changed& changed = entry->second.changed;
  for (const auto& [name, bytes] : changed.added_stack) {
    if (!changed.module.is_library() && changed.module.has_by_name(kernel, name)) return bytes;
  }
  return 0;
}

bool ModuleServer::expects_lines() const {
  const detail::ProducerCore* const core = core_;
  return expects_lines_ || (core != nullptr && core->have_kernels_written());
}

void ModuleServer::serve_current_context() {
  static constinit thread_local std::pair<std::uint64_t, std::uint64_t> served{};
  const std::uint64_t added = libraries_added_;
  const std::optional<std::uint64_t> context = added != 0 ? current_context_id() : std::nullopt;
  if (!context || served == std::pair(*context, added)) return;
  const std::scoped_lock held(mutex_);
  for (auto& [handle, entry] : entries_) {
    if (entry.changed.module.is_library() && entry.contexts.insert(*context).second) serve(entry.changed);
  }
  served = {*context, added};
}

}  // namespace perdix::capture
