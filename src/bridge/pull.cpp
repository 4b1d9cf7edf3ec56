#include <algorithm>
#include <cereal/types/set.hpp>
#include <optional>
#include <set>
#include <utility>

#include "bridge/directions.hpp"
#include "bridge/import_queue.hpp"
#include "bridge/receiver.hpp"
#include "cursors/packing.hpp"
#include "parcels/parcel.hpp"
#include "streams/name.hpp"
#include "streams/pattern.hpp"

namespace perdix::bridge {
namespace {

constexpr std::size_t kBatchBytes = std::size_t{512} << 10;
// Each may be a write to another log, and this host's own producers wait meanwhile.
constexpr int kBatchMessages = 256;
constexpr std::chrono::seconds kWarningInterval{10};
constexpr std::size_t kMaxHeard = 100'000;
constexpr int kMaxCutOffs = 5;  // Of one message, which can only be fetched from its start.
constexpr const char* kStage = "bridge/pull";

/// What a puller's cursor holds.
struct Progress {
  parcels::Mark mark;        // All up to this message is in history.
  std::int64_t created = 0;  // Of the server's stream.
  std::vector<std::string> patterns;
  std::set<u64> heard;  // The pages of roll calls that it has had since it began, or last missed anything.

  template <class Coder>
  void serialize(Coder& coder) {
    coder(mark.sequence, mark.time, created, patterns, heard);
  }
};

class Puller {
 public:
  Puller(const Options& options, RetryLoop& retry_loop, CursorSaver& cursor)
      : options_(options), retry_loop_(retry_loop), cursor_(cursor), import_queue_(retry_loop) {
    patterns_ = streams::parse_patterns(options.patterns);
    if (std::ranges::any_of(patterns_, &streams::Pattern::counts_back)) {
      throw Error("a pull cannot count runs back from the newest, which it has yet to see; give the run's number");
    }
    if (const auto found = cursor.state().by_host.find(home()); found != cursor.state().by_host.end()) {
      cursors::unpack(found->second.by_key.at({}).held.at(0).state, read_);
    }
    if (read_.mark.sequence != 0) retry_loop.note_earlier_success();
    // Other patterns may want what these have passed over.
    if (read_.patterns != options.patterns) read_ = {.patterns = options.patterns};
    joiner_.emplace(read_.mark);
  }

  /// Its mark is given again, to show that the server's numbers still mean what they did.
  u64 last_sequence() const { return joiner_->last().sequence; }

  void work(Receiver& receiver) {
    try {
      read(receiver);
    } catch (const Disconnect&) {
      if (!receiver.is_amid_first_message() || ++cut_offs_ < kMaxCutOffs) throw;
      flush();
      cursor_.save();
      throw Error(receiver.link().server() + ": the connection was cut " + std::to_string(kMaxCutOffs) +
                  " times in a row during the message after number " + std::to_string(last_sequence()) +
                  "; raise the server's write_deadline, or any proxy's time limit, to what this link needs for it");
    }
  }

  /// Returns once all that has been taken is in history.
  void flush() {
    hand_over();
    finish();
  }

 private:
  void read(Receiver& receiver) {
    const ServerStream& stream = receiver.stream();
    had_all_until_ = 0;
    if (std::exchange(read_.created, stream.created) != stream.created && last_sequence() != 0) {
      start_over(receiver.link());
    }
    if (stream.first > stream.last && stream.last > last_sequence()) {
      note_missed(stream.last - last_sequence());
      joiner_.emplace(parcels::Mark{stream.last, ~u64{0}});
    }
    for (bool is_done = options_.once && stream.first > stream.last; !is_done;) {
      retry_loop_.check();
      cursor_.tick();
      std::optional<Receiver::Delivery> delivery = receiver.next({});
      if (!delivery || batch_.size() >= kBatchBytes || messages_ >= kBatchMessages) hand_over();
      if (!delivery) {
        finish();
        delivery = receiver.next(std::chrono::seconds(1));
      }
      if (delivery) take(receiver.link(), *delivery);
      if (delivery && delivery->mark.sequence >= stream.last) had_all_until_ = receiver.start_time();
      if (!delivery && receiver.is_idle()) retry_loop_.note_progress();
      is_done = options_.once && (delivery ? delivery->mark.sequence >= stream.last : receiver.has_had_all());
    }
  }

  /// No host has such a name.
  std::string home() const { return "\n" + options_.stream; }

  void start_over(const NatsLink& link) {
    note_missed(0);
    joiner_.emplace(parcels::Mark{});
    link.fail("go on", "its stream has lost messages or is another, and will be read from its start");
  }

  void take(const NatsLink& link, const Receiver::Delivery& delivery) {
    const parcels::Mark last = joiner_->last();
    if (delivery.mark.sequence <= last.sequence) {
      if (delivery.mark.time <= last.time) return;
      start_over(link);
    }
    if (delivery.mark.sequence > last.sequence + 1) note_missed(delivery.mark.sequence - last.sequence - 1);
    ++messages_;
    cut_offs_ = 0;
    has_advanced_ = true;
    const std::string_view subject = natsMsg_GetSubject(delivery.message.get());
    try {
      const auto whole = joiner_->take(subject, payload_of(delivery.message), delivery.mark);
      if (whole && is_news(whole->roll_call)) add(link, subject, whole->bytes);
    } catch (const Error& error) {
      warn("passed over message " + std::to_string(delivery.mark.sequence) + " on " + streams::quoted(subject) + ": " +
           error.what());
    }
  }

  /// A roll call could otherwise bring back streams that have been removed here.
  bool is_news(u64 roll_call) {
    if (roll_call == 0) return true;
    if (read_.heard.size() >= kMaxHeard) read_.heard.clear();
    return read_.heard.insert(roll_call).second;
  }

  void note_missed(u64 messages) {
    read_.heard.clear();
    ++messages_;
    if (messages == 0) return;
    warn("the server expired " + streams::counted(messages, "message") +
         " that had not been pulled; the streams concerned will show gaps");
  }

  void add(const NatsLink& link, std::string_view subject, std::string_view bytes) {
    const parcels::Parcel parcel = parcels::parse(bytes);
    std::vector<bool> wanted;
    for (const parcels::Preface& preface : parcel.prefaces) {
      // So that a server's permissions for subjects decide who may write as a host.
      if (link.subject(parcels::subject_token(preface.host)) != subject) {
        throw Error("it claims to be from the host " + streams::quoted(preface.host));
      }
      const std::string name = parcels::local_name(preface);
      wanted.push_back(std::ranges::any_of(patterns_, [&](const streams::Pattern& pattern) {
        return pattern.takes_run(preface.definition.run) && pattern.matches(name);
      }));
    }
    if (std::ranges::count(wanted, false) == 0) {
      batch_ += bytes;
      return;
    }
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      if (wanted[i]) parcels::encode(parcel.prefaces[i], batch_);
    }
    for (const parcels::Parcel::Entry& entry : parcel.entries) {
      if (wanted[entry.preface]) parcels::encode(entry.event, batch_);
    }
  }

  void warn(const std::string& message) {
    if (os::Clock::now() < quiet_until_) {
      ++suppressed_;
      return;
    }
    say(message + (suppressed_ != 0 ? " (after " + streams::counted(suppressed_, "other warning") + ")" : ""));
    suppressed_ = 0;
    quiet_until_ = os::Clock::now() + kWarningInterval;
  }

  void hand_over() {
    if (std::exchange(messages_, 0) == 0) return;
    finish();
    read_.mark = joiner_->settled(had_all_until_);
    handed_ = cursors::pack(read_);
    import_queue_.begin(batch_);
  }

  void finish() {
    if (!handed_) return;
    import_queue_.finish();
    if (std::exchange(has_advanced_, false)) retry_loop_.note_progress();
    cursor_.change().by_host[home()].by_key[{}].held = {{kStage, *std::exchange(handed_, std::nullopt)}};
  }

  const Options& options_;
  RetryLoop& retry_loop_;
  CursorSaver& cursor_;
  ImportQueue import_queue_;
  std::vector<streams::Pattern> patterns_;
  std::optional<parcels::Joiner> joiner_;
  Progress read_;
  std::string batch_;
  int messages_ = 0;                   // Since the last batch.
  std::optional<std::string> handed_;  // The Progress to save once the daemon has stored its batch.
  os::Clock::time_point quiet_until_;
  u64 suppressed_ = 0;
  // By the server's clock. On a quiet stream, a parcel that its pusher never finished would hold the cursor for ever.
  u64 had_all_until_ = 0;
  bool has_advanced_ = false;  // Also by parts that finish no parcel yet.
  int cut_offs_ = 0;           // Since the last new message.
};

}  // namespace

void pull(const Options& options, RetryLoop& retry_loop, CursorSaver& cursor) {
  Puller puller(options, retry_loop, cursor);
  for (Receiver::Flow flow = Receiver::Flow::requested;;) {
    try {
      Receiver receiver(options, retry_loop, puller.last_sequence(), flow);
      puller.work(receiver);
      return puller.flush();
    } catch (const Forbidden& error) {
      if (flow == Receiver::Flow::pushed || !Receiver::forbids_requests(error)) throw;
      flow = Receiver::Flow::pushed;
    } catch (const TransientError& failure) {
      puller.flush();
      cursor.tick();
      retry_loop.back_off(failure);
    }
  }
}

}  // namespace perdix::bridge
