#include <algorithm>
#include <utility>

#include "bridge/backlog.hpp"
#include "bridge/directions.hpp"
#include "bridge/publisher.hpp"

namespace perdix::bridge {
namespace {

// A parcel that is not full waits until this long after the last, since every later step pays by the message.
constexpr std::chrono::milliseconds kGatheringTime{25};
constexpr std::chrono::seconds kTimeBetweenLooks{5};
constexpr std::chrono::seconds kLeastPatience{5};
constexpr std::chrono::seconds kMostPatience{80};

class Pusher {
 public:
  Pusher(const Options& options, Shift& shift, Bookkeeper& cursor)
      : shift_(shift), cursor_(cursor), backlog_(options, shift, cursor) {}

  void work(Publisher& publisher) {
    parcels::Packer& packer = backlog_.packer();
    packer.aim_at(publisher.parcel_bytes());
    // This may be another server, or one that has lost its disk.
    wants_roll_call_ = true;
    look_at_ = os::Clock::now() + kTimeBetweenLooks;
    for (bool has_looked_last = false;;) {
      shift_.check();
      const os::Timeout saving = cursor_.tick();
      backlog_.gather({});
      if (!unstored_) call_roll_if_due(publisher.link());
      if (!unstored_ && !packer.is_empty()) unstored_ = packer.take();
      if (unstored_) {
        deliver(publisher);
        continue;
      }
      shift_.note_progress();
      if (backlog_.is_done()) {
        if (std::exchange(has_looked_last, true)) return;
        look_at_ = {};  // Its own parcels may have pushed its roll call out.
        continue;
      }
      backlog_.wait(os::sooner(saving, std::max(look_at_ - os::Clock::now(), {})));
    }
  }

 private:
  /// So that the server always has one, however much it expires.
  void call_roll_if_due(Link& link) {
    if (os::Clock::now() >= look_at_) {
      link.look();
      look_at_ = os::Clock::now() + kTimeBetweenLooks;
      wants_roll_call_ |= oldest_needed_ && link.stream().first > *oldest_needed_;
    }
    if (!wants_roll_call_ || is_calling_) return;
    is_calling_ = backlog_.packer().call_roll(os::wall_time());
    wants_roll_call_ = false;
    oldest_needed_.reset();
  }

  void deliver(Publisher& publisher) {
    const os::Clock::time_point start = os::Clock::now();
    publisher.send(*unstored_);
    backlog_.gather(start + kGatheringTime);
    const std::optional<u64> sequence = publisher.await(patience_);
    if (!sequence) {
      patience_ = std::min(2 * patience_, kMostPatience);  // It may be the network that is slow.
      publisher.link().fail("publish", "it has not confirmed a parcel in time");
    }
    if (os::Clock::now() - start < patience_ / 4) patience_ = std::max(patience_ / 2, kLeastPatience);
    if (unstored_->roll_call != 0) is_calling_ = false;
    if (!oldest_needed_ && !is_calling_) oldest_needed_ = sequence;
    backlog_.pass(*unstored_);
    unstored_.reset();
    shift_.note_progress();
  }

  Shift& shift_;
  Bookkeeper& cursor_;
  Backlog backlog_;
  std::optional<parcels::Packer::Packed> unstored_;  // It goes again on each new link, until a server confirms it.
  std::chrono::seconds patience_ = kLeastPatience;
  bool wants_roll_call_ = false;
  bool is_calling_ = false;           // A roll call's first page has yet to be stored.
  std::optional<u64> oldest_needed_;  // From this message on, the server's stream tells of all of this host's.
  os::Clock::time_point look_at_;
};

}  // namespace

void push(const Options& options, Shift& shift, Bookkeeper& cursor) {
  Pusher pusher(options, shift, cursor);
  for (;;) {
    try {
      Publisher publisher(options, shift);
      return pusher.work(publisher);
    } catch (const Trouble& trouble) {
      cursor.tick();
      shift.endure(trouble);
    }
  }
}

}  // namespace perdix::bridge
