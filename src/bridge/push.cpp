#include <algorithm>
#include <optional>
#include <utility>

#include "bridge/backlog.hpp"
#include "bridge/directions.hpp"
#include "bridge/publisher.hpp"
#include "parcels/upload.hpp"

namespace perdix::bridge {
namespace {

// A parcel that is not full waits until this long after the last, since every later step pays by the message.
constexpr std::chrono::milliseconds kGatheringTime{25};
constexpr std::chrono::seconds kTimeBetweenLooks{5};

class Pusher {
 public:
  Pusher(const Options& options, RetryLoop& retry_loop, CursorSaver& cursor)
      : retry_loop_(retry_loop), cursor_(cursor), backlog_(options, retry_loop, cursor) {
    for (const auto& [host, places] : cursor.state().by_host) {
      const auto has_moved = [](const auto& each) { return each.second.position.chunk != 0; };
      if (std::ranges::any_of(places.by_key, has_moved)) retry_loop.note_earlier_success();
    }
  }

  void work(Publisher& publisher) {
    parcels::Packer& packer = backlog_.packer();
    packer.aim_at(publisher.parcel_bytes());
    resume_on(publisher.stream());
    // This may be another server, or one that has lost its disk.
    wants_roll_call_ = true;
    look_at_ = os::Clock::now() + kTimeBetweenLooks;
    for (bool has_looked_last = false;;) {
      retry_loop_.check();
      const os::Timeout saving = cursor_.tick();
      backlog_.gather({});
      if (!unstored_) call_roll_if_due(publisher);
      if (!unstored_ && !packer.is_empty()) unstored_.emplace(packer.take(), os::wall_time());
      if (unstored_) {
        deliver(publisher);
        continue;
      }
      retry_loop_.note_progress();
      if (backlog_.is_done()) {
        if (std::exchange(has_looked_last, true)) return;
        look_at_ = {};  // Its own parcels may have pushed its roll call out.
        continue;
      }
      backlog_.wait(os::sooner(saving, std::max(look_at_ - os::Clock::now(), {})));
    }
  }

 private:
  /// A parcel goes on after its last confirmed part, if this stream has that.
  void resume_on(const ServerStream& stream) {
    const bool is_same = std::exchange(created_, stream.created) == stream.created;
    if (!unstored_) return;
    if (is_same && stream.last >= unstored_->last_sequence()) return unstored_->rewind(os::wall_time());
    unstored_->start_over(os::wall_time());
  }

  /// So that the server always has one, however much it expires.
  void call_roll_if_due(Publisher& publisher) {
    if (os::Clock::now() >= look_at_) {
      publisher.look();
      look_at_ = os::Clock::now() + kTimeBetweenLooks;
      wants_roll_call_ |= oldest_needed_ && publisher.stream().first > *oldest_needed_;
    }
    if (!wants_roll_call_ || is_calling_) return;
    is_calling_ = backlog_.packer().call_roll(os::wall_time());
    wants_roll_call_ = false;
    oldest_needed_.reset();
  }

  /// One round of parts.
  void deliver(Publisher& publisher) {
    const os::Clock::time_point start = os::Clock::now();
    publisher.send(*unstored_);
    if (unstored_->is_sent()) backlog_.gather(start + kGatheringTime);
    publisher.await(*unstored_);
    if (!unstored_->is_stored()) return;
    if (unstored_->parcel().roll_call != 0) is_calling_ = false;
    if (!oldest_needed_ && !is_calling_) oldest_needed_ = unstored_->first_sequence();
    backlog_.pass(unstored_->parcel());
    unstored_.reset();
  }

  RetryLoop& retry_loop_;
  CursorSaver& cursor_;
  Backlog backlog_;
  std::optional<parcels::Upload> unstored_;
  std::int64_t created_ = 0;  // Of the stream that its parts have gone to.
  bool wants_roll_call_ = false;
  bool is_calling_ = false;           // A roll call's first page has yet to be stored.
  std::optional<u64> oldest_needed_;  // From this message on, the server's stream tells of all of this host's.
  os::Clock::time_point look_at_;
};

}  // namespace

void push(const Options& options, RetryLoop& retry_loop, CursorSaver& cursor) {
  Pusher pusher(options, retry_loop, cursor);
  for (;;) {
    try {
      Publisher publisher(options, retry_loop);
      return pusher.work(publisher);
    } catch (const TransientError& failure) {
      cursor.tick();
      retry_loop.back_off(failure);
    }
  }
}

}  // namespace perdix::bridge
