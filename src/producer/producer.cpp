#include <perdix/producer.hpp>

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cstring>
#include <utility>

#include "producer/console.hpp"
#include "producer/core.hpp"
#include "producer/launching.hpp"
#include "streams/name.hpp"
#include "streams/rank.hpp"

namespace perdix {

using detail::ProducerCore;

namespace {

std::string as_shell_word(const std::string& name) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || std::strchr("/._-", c) != nullptr; };
  std::string word = name.starts_with('-') ? "-- " : "";
  if (std::ranges::all_of(name, is_plain)) return word + name;
  word += '\'';
  for (const char c : name) word += c == '\'' ? "'\\''" : std::string(1, c);
  return word + '\'';
}

/// Says where a process's first stream goes, to someone who would otherwise see nothing at all.
void introduce(ProducerCore& core, detail::u32 stream, bool is_echoed) {
  static std::atomic_flag has_had_stream;
  if (has_had_stream.test_and_set() || !producer::has_own_audience()) return;
  const std::optional<std::string> name = core.stored_name(stream);
  const bool is_workers =
      name && name->ends_with(streams::worker_name("", getpid())) && !streams::this_rank().is_one_of_several;
  if (!name || is_workers) return;
  producer::warn("output goes to the stream " + streams::quoted(*name) + "; read it with: perdix cat -f " +
                 as_shell_word(*name) + (is_echoed ? "" : " (PERDIX_ECHO=1 also shows it here)"));
}

}  // namespace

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
  return detail::StreamAccess::open(*this, {streams::expand_name(name), labels}, false);
}

Stream detail::StreamAccess::open(Producer& producer, ring::Opening opening, bool echo) {
  ProducerCore* const core = producer.core_;
  if (core == nullptr)
    throw Error("cannot open " + streams::quoted(opening.name) + ": the producer has been moved from");
  opening.name = streams::apart_from_own_job(std::move(opening.name));
  echo = echo || core->echoes_all();
  const WriterState state = core->open(opening, echo ? ProducerCore::Shown::text : ProducerCore::Shown::renaming);
  if (!opening.is_workers) introduce(*core, state.stream, echo);
  return {*core, state, opening.is_workers ? streams::worker_name(opening.name, getpid()) : std::move(opening.name)};
}

bool Producer::flush() noexcept { return core_ == nullptr || core_->flush(); }

bool Producer::close(std::string_view reason) noexcept {
  return core_ == nullptr || core_->close(unwinding_.reason_for_closing(reason));
}

}  // namespace perdix
