#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>

#include "job/control.hpp"
#include "os/clock.hpp"
#include "text/modes.hpp"

namespace perdix::job {

/// What waits to be typed into a job's terminal, in order, so that nothing lands in the middle of a paste.
class InputQueue {
 public:
  struct Step {
    PeerId peer = 0;  // 0 for the terminal's own answers.
    std::string bytes;
    std::chrono::milliseconds pause{0};  // Since anything was last typed.
    std::chrono::milliseconds rest{0};   // Before anything more is.
    bool is_sent = false;                // By `perdix send`, and not by a viewer.
    /// Runs before the bytes are typed. If it returns false it is tried again at the next call.
    std::function<bool()> first;
  };

  void add(Step step);
  /// Forgets the rest of a `send` whose command has gone, so that it holds up nothing after it.
  void give_up(PeerId peer);
  /// Whether Ctrl-Z was typed a moment ago.
  bool has_just_suspended() const;
  /// The bytes that wait from one peer.
  std::size_t backlog(PeerId peer) const { return backlogs_.contains(peer) ? backlogs_.at(peer) : 0; }

  struct Wait {
    bool for_room = false;
    os::Timeout timeout;
  };
  /// Types what the terminal will take, and says what to wait for before calling again.
  Wait type(const os::Fd& terminal);

 private:
  bool type_piece(const os::Fd& terminal, std::string_view bytes);
  void remove_from_backlog(const Step& step);

  std::deque<Step> steps_;
  std::size_t typed_ = 0;  // Of the first step.
  std::size_t line_bytes_ = 0;
  std::optional<char> line_push_;  // To be typed before anything else.
  os::Clock::time_point typed_at_;
  os::Clock::time_point rests_until_;
  std::optional<os::Clock::time_point> suspended_at_;
  std::map<PeerId, std::size_t> backlogs_;
};

/// The steps of one `perdix send`, for a job in these modes. Throws if the job could not take the text for what it is.
std::vector<InputQueue::Step> plan_send(std::string_view text, const protocol::Send& request, const text::Modes& modes);

}  // namespace perdix::job
