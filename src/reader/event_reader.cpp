#include <perdix/reader.hpp>

#include <deque>

#include "client/listing.hpp"
#include "client/reader.hpp"

namespace perdix {

class EventReader::Events final : private client::Consumer {
 public:
  Events(const protocol::Read& request, const client::Location& location) : reader_(request, location) {
    reader_.decode_into(*this, {.by_frame = true});
    for (const client::Forgotten& each : client::find_forgotten(request.patterns, location)) {
      due_.push_back({.kind = Event::Kind::gap, .reason = "expired", .message = each.message});
      if (each.exactly) due_.back().missing = {each.exactly->records, each.exactly->bytes};
    }
    // So that a pattern that matches nothing is refused here.
    const std::optional<protocol::Message> first = reader_.next(os::Clock::now() + protocol::kAnswerTime);
    if (!first) throw protocol::NoAnswer();
    reader_.decode(*first);
  }

  std::optional<Event> poll() {
    try {
      while (due_.empty() && !is_finished_ && reader_.step()) {
      }
    } catch (const Error&) {
      failure_ = std::current_exception();
    }
    if ((failure_ || (due_.empty() && reader_.is_done())) && !std::exchange(is_finished_, true))
      reader_.merger().finish();
    if (due_.empty() && failure_) std::rethrow_exception(failure_);
    if (due_.empty()) return std::nullopt;
    std::optional<Event> event = std::move(due_.front());
    due_.pop_front();
    return event;
  }

  bool is_done() const { return is_finished_ && due_.empty() && !failure_; }
  const client::Reader& reader() const { return reader_; }

 private:
  struct Stream {
    std::string name;
    detail::u32 run = 0;
    std::string reason = "closed";  // Of an end that is no error.
    bool has_ended = false;
  };

  Event& begin_event(Event::Kind kind, std::size_t stream, detail::u64 time) {
    return due_.emplace_back(
        Event{kind, streams_[stream].name, streams_[stream].run, WallTime(std::chrono::nanoseconds(time))});
  }

  void add(std::size_t stream, const streams::Info& info) override {
    client::put(streams_, stream, Stream{info.definition.name, info.definition.run});
    if (info.checkpoint) checkpoint(stream, *info.checkpoint);
  }

  void checkpoint(std::size_t stream, const streams::Checkpoint& checkpoint) override {
    if (checkpoint.tokens && !checkpoint.tokens->finish.empty()) streams_[stream].reason = checkpoint.tokens->finish;
  }

  void record(std::size_t stream, const records::Record& record) override {
    Event& event = begin_event(Event::Kind::record, stream, record.time);
    event.text = record.text;
    event.level = record.level;
    event.role = record.role;
    event.values = record.values();
    event.metrics = record.metrics();
    event.token = record.token;
    event.early = record.is_early;
    if (record.place) event.place = {record.place->block, record.place->thread};
    if (const format::Site* site = record.site()) {
      event.file = site->file;
      event.line = site->line;
    }
  }

  void gap(std::size_t stream, const streams::Gap& gap) override {
    if (gap.reason == streams::kEarlyNotice) return;  // Each record says so itself.
    Event& event = begin_event(Event::Kind::gap, stream, reader_.merger().time_of(stream));
    event.reason = gap.reason;
    event.message = describe(gap);
    if (gap.is_counted) event.missing = {gap.missing.records, gap.missing.bytes};
    // The stream has gone while no daemon could say so, and its true end with it.
    if (!gap.is_counted && gap.reason == "expired") streams_[stream].reason = "unknown";
  }

  void end(std::size_t stream, const streams::Ending& ending) override {
    if (std::exchange(streams_[stream].has_ended, true)) return;
    Event& event = begin_event(Event::Kind::end, stream, reader_.merger().time_of(stream));
    event.reason = ending.killed ? "killed" : streams_[stream].reason;
    if (is_failure(ending)) event.reason = "error";
    event.message = describe(ending);
    event.exit = ending.exit;
  }

  client::Reader reader_;
  std::vector<Stream> streams_;
  std::deque<Event> due_;
  bool is_finished_ = false;
  std::exception_ptr failure_;  // It is thrown after the events that came before it.
};

EventReader::EventReader(const std::vector<std::string>& patterns, const ReadOptions& options)
    : events_(
          std::make_unique<Events>(protocol::Read{.patterns = patterns,
                                                  .may_be_empty = options.follow == Follow::forever || patterns.empty(),
                                                  .follow = static_cast<protocol::Follow>(options.follow)},
                                   client::Location(options.hosts, static_cast<protocol::Follow>(options.follow)))) {}

EventReader::EventReader(EventReader&& other) noexcept = default;
EventReader& EventReader::operator=(EventReader&& other) noexcept = default;
EventReader::~EventReader() = default;

std::optional<Event> EventReader::next() {
  for (;;) {
    if (std::optional<Event> event = poll(); event || is_done()) return event;
    os::wait_for(fd(), POLLIN, timeout());
  }
}

std::optional<Event> EventReader::poll() { return events_->poll(); }

bool EventReader::is_done() const { return events_->is_done(); }

int EventReader::fd() const { return events_->reader().waiting().fd; }

std::optional<std::chrono::milliseconds> EventReader::timeout() const {
  const os::Timeout timeout = events_->reader().timeout();
  return timeout ? std::optional(std::chrono::ceil<std::chrono::milliseconds>(*timeout)) : std::nullopt;
}

}  // namespace perdix
