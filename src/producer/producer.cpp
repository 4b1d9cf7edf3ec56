#include <perdix/producer.hpp>

#include <utility>

#include "producer/core.hpp"
#include "streams/name.hpp"

namespace perdix {

using detail::ProducerCore;

Stream::Stream(ProducerCore& core, const detail::WriterState& state, std::string name) noexcept
    : core_(&core), state_(state), name_(std::move(name)) {}

Stream::Stream(Stream&& other) noexcept
    : core_(std::exchange(other.core_, nullptr)),
      state_(std::exchange(other.state_, {})),
      name_(std::move(other.name_)) {}

Stream& Stream::operator=(Stream&& other) noexcept {
  if (this != &other) {
    close();
    core_ = std::exchange(other.core_, nullptr);
    state_ = std::exchange(other.state_, {});
    name_ = std::move(other.name_);
  }
  return *this;
}

Stream::~Stream() { close(); }

bool Stream::write(std::string_view text, Level level, Role role) const noexcept {
  return detail::WriterAccess::make(state_).with(level).with(role).write(text);
}

std::string Stream::name() const {
  return core_ != nullptr ? core_->stored_name(state_.stream).value_or(name_) : name_;
}

void Stream::close(std::string_view reason) noexcept {
  if (core_ != nullptr)
    core_->close_stream(state_.stream, {.reason = std::string(unwinding_.reason_for_closing(reason))});
}

void Stream::close(CUstream_st* cuda_stream, std::string_view reason) noexcept {
  if (core_ != nullptr) core_->close_stream_after(state_.stream, cuda_stream, unwinding_.reason_for_closing(reason));
}

Producer::Producer(const ProducerOptions& options)
    : core_(&ProducerCore::create(options, ProducerCore::Manner::library)) {}

Producer::Producer(Producer&& other) noexcept : core_(std::exchange(other.core_, nullptr)) {}

Producer& Producer::operator=(Producer&& other) noexcept {
  if (this != &other) {
    close();
    core_ = std::exchange(other.core_, nullptr);
  }
  return *this;
}

Producer::~Producer() { close(); }

Stream Producer::open(std::string_view name, const Labels& labels) {
  if (core_ == nullptr) throw Error("cannot open " + streams::quoted(name) + ": the producer has been moved from");
  std::string expanded = streams::expand_name(name);
  const detail::WriterState state = core_->open({expanded, labels});
  return {*core_, state, std::move(expanded)};
}

bool Producer::flush() noexcept { return core_ == nullptr || core_->flush(); }

bool Producer::close(std::string_view reason) noexcept {
  return core_ == nullptr || core_->close(unwinding_.reason_for_closing(reason));
}

}  // namespace perdix
