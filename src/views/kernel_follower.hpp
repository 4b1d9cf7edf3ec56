#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>

#include "client/reader.hpp"
#include "streams/kernel_stream.hpp"

namespace perdix::views {

/// Follows one job's kernel streams, and tells when it has given all that they had committed at some moment. For that
/// it asks the daemon on a second connection how long they are: the daemon drains every ring before it answers.
class KernelFollower {
 public:
  /// A moment. Later ones are greater.
  using Mark = detail::u64;

  /// `since` is a time before the job's own stream was opened.
  KernelFollower(streams::KernelJob job, detail::u64 since)
      : job_(std::move(job)), since_(since), listed_before_(since) {}

  /// False for as long as it is certain that the job has no kernel stream.
  bool may_have_streams() const { return !streams_.empty() || job_.may_have_streams(); }

  /// The next event, if one has come. Its frames are valid until the next call. If the streams cannot be read it throws
  /// an Error, once, and from then on gives nothing and has passed every mark.
  std::optional<streams::Event> poll();
  /// What to wait for, and how long at most, when `poll` gives nothing.
  std::array<pollfd, 2> waiting() const;
  os::Timeout timeout() const;

  Mark mark() { return ++wanted_; }
  /// Whether `poll` has given all that was committed before the mark.
  bool has_passed(Mark mark) const { return has_failed_ || passed_ >= mark; }
  /// When the daemon last said something, or was given a new question.
  os::Clock::time_point heard_at() const { return heard_at_; }

  const std::string& name_of(streams::Key key) const { return streams_.at(key).name; }
  bool has_live_streams() const { return !has_failed_ && !live_.empty(); }
  /// Whether the process of a live stream is exiting, which takes long if it has much on a GPU.
  bool has_exiting_writer() const;

 private:
  struct Stream {
    std::string name;
    std::optional<int> process;
    streams::Count given{};
  };

  /// What has to be given of a stream to pass a mark.
  struct Goal {
    streams::Key key;
    streams::Count stored;
    bool has_ended;
  };

  bool take(const streams::Info& info);
  std::optional<streams::Event> next_event();
  bool is_reached(const Goal& goal) const;
  void ask();
  void read_answer();
  void work_on_marks();

  streams::KernelJob job_;
  detail::u64 since_;
  std::optional<client::Reader> reader_;
  std::map<streams::Key, Stream> streams_;
  std::set<streams::Key> live_;  // Those whose end has not been given.
  bool has_failed_ = false;

  Mark wanted_ = 0;
  Mark asked_ = 0;  // What the question or its goals stand for.
  Mark passed_ = 0;
  std::optional<protocol::Channel> question_;
  std::vector<Goal> goals_;
  detail::u64 listed_before_;  // Every stream that was opened earlier has been in a whole answer.
  detail::u64 newest_listed_ = 0;
  os::Clock::time_point heard_at_;
  os::Clock::time_point ask_at_;
  bool is_retrying_ = false;
};

}  // namespace perdix::views
