#include "job/recorder.hpp"

#include <utility>

#include "job/program.hpp"
#include "streams/name.hpp"
#include "streams/rank.hpp"
#include "text/sanitizer.hpp"
#include "text/width.hpp"

namespace perdix::job {
namespace {

using detail::ProducerCore;

// A terminal is slower than the drain, and there may be hundreds of holders. Pipes are faster.
constexpr std::size_t kHolderRing = std::size_t{256} << 10;
constexpr std::size_t kWrapperRing = std::size_t{1} << 20;
constexpr std::size_t kMaxLabelLength = 250;
constexpr std::chrono::milliseconds kEchoHeadStart{1};

std::string label(std::string_view value) {
  return text::keep_start(text::printable(value.substr(0, 4 * kMaxLabelLength)), kMaxLabelLength);
}

ring::Opening opening_for(const Order& order, bool has_terminal) {
  Labels labels{{"host", label(streams::host_name().substr(0, kMaxLabelLength))}};
  if (const auto program = program_name(order.command.front())) labels["command"] = label(*program);
  if (const auto rank = streams::this_rank().number) labels["rank"] = label(rank->substr(0, kMaxLabelLength));
  return {order.name, std::move(labels), order.is_named, has_terminal ? streams::Job::terminal : streams::Job::pipes};
}

Listener listener_for(detail::u64 producer) {
  const protocol::Instance instance = protocol::Instance::from_environment();
  return {instance.runtime(), instance.job_socket(producer)};
}

}  // namespace

streams::KernelJob kernel_job(const std::string& name, streams::Key key) {
  const protocol::Instance instance = protocol::Instance::from_environment();
  return {name, key.producer, instance.runtime().find(instance.job_socket(key.producer))};
}

Recorder::Recorder(const Order& order, std::optional<terminal::Size> size)
    : producer_(size ? ProducerCore::create({.ring_bytes = kHolderRing}, ProducerCore::Manner::holder)
                     : ProducerCore::create({.ring_bytes = kWrapperRing}, ProducerCore::Manner::wrapper)),
      listener_(listener_for(producer_.id())),
      scanner_(size),
      stream_(producer_.open(opening_for(order, size.has_value()))) {
  const std::optional<std::string> stored = producer_.stored_name(stream_.stream);
  if (!stored) {
    const std::string failure = producer_.failure();
    finish({.reason = "perdixd did not answer in time, so the job is not recorded"});
    if (!failure.empty()) throw Error(failure);
    throw NameInUse(streams::quoted(order.name) + " is live; choose another name, or wait for it to end");
  }
  name_ = *stored;
  record({});
  producer_.restore_files_with([this] { listener_.restore(); });
}

Recorder::~Recorder() { finish({.reason = "its recording failed, so its status is unknown"}); }

void Recorder::record(std::string_view bytes) {
  if (!bytes.empty() || (wake_due_ && os::Clock::now() >= *wake_due_)) wake_daemon();
  if (!bytes.empty()) has_dropped_ |= !detail::WriterAccess::make(stream_).write(bytes);
  scan(bytes);
}

void Recorder::record_echo(std::string_view bytes) {
  if (!has_room()) return record(bytes);
  has_dropped_ |= !stream_.host->ring->write_quietly(stream_, bytes);
  if (!wake_due_) wake_due_ = os::Clock::now() + kEchoHeadStart;
  if (!has_room()) wake_daemon();
  scan(bytes);
}

os::Timeout Recorder::timeout() const { return wake_due_ ? os::Timeout(*wake_due_ - os::Clock::now()) : std::nullopt; }

void Recorder::wake_daemon() {
  if (std::exchange(wake_due_, std::nullopt)) stream_.host->ring->wake_reader();
}

void Recorder::scan(std::string_view bytes) {
  scanner_.feed(bytes);
  if (!scanner_.wants_checkpoint()) return;
  wake_daemon();
  streams::Checkpoint checkpoint = scanner_.take_checkpoint();
  checkpoint.killed = was_killed_;
  producer_.write_checkpoint(stream_.stream, checkpoint);
}

void Recorder::rest() {
  scanner_.rest();
  producer_.rest();
}

void Recorder::note_exit(int status, bool killed) {
  was_killed_ = killed;
  scanner_.note_exit(status);
  record({});
}

std::optional<std::string> Recorder::flush() { return loss(producer_.flush()); }

std::optional<std::string> Recorder::finish(const streams::Ending& ending) {
  wake_daemon();
  producer_.restore_files_with({});
  listener_.remove_file();
  producer_.close_stream(stream_.stream, ending);
  return loss(producer_.close());
}

std::optional<std::string> Recorder::loss(bool is_stored) const {
  if (!is_stored) return producer_.failure();
  return has_dropped_ ? std::optional("perdixd stood still, and what was dropped meanwhile shows as a gap")
                      : std::nullopt;
}

}  // namespace perdix::job
