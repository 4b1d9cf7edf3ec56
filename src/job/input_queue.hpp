#pragma once

#include <termios.h>

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "job/control.hpp"
#include "os/clock.hpp"
#include "os/pty.hpp"
#include "text/modes.hpp"

namespace perdix::job {

/// What waits to be typed into a job's terminal, in order, so that nothing lands in the middle of a paste.
class InputQueue {
 public:
  struct Step {
    PeerId peer = 0;  // 0 for the terminal's own answers.
    std::string bytes;
    /// It waits until the job has read what came before, and then for this long.
    std::optional<std::chrono::milliseconds> pause;
    /// The same for whatever follows it.
    std::optional<std::chrono::milliseconds> rest;
    bool is_sent = false;  // By a `perdix send` that still waits, and not by a viewer.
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
  Wait type(const os::Pty& terminal);

 private:
  bool type_piece(const os::Fd& terminal, std::string_view bytes);
  os::Timeout time_to_hold(const Step& step, const os::Pty& terminal);
  bool has_urgent_key(const termios& modes) const;
  void release_senders();
  void remove_from_backlog(const Step& step);

  std::deque<Step> steps_;
  std::size_t typed_ = 0;  // Of the first step.
  std::size_t line_bytes_ = 0;
  std::optional<char> line_push_;  // To be typed before anything else.
  os::Clock::time_point typed_at_;
  std::optional<os::Clock::time_point> read_at_;  // When the job was seen to have read all that was typed.
  bool was_unread_ = false;
  std::optional<std::chrono::milliseconds> rest_;  // Of the last step that typed anything.
  std::optional<os::Clock::time_point> suspended_at_;
  std::map<PeerId, std::size_t> backlogs_;
};

/// The steps of one `perdix send`, for a job in these modes. Throws if the job could not take the text for what it is.
std::vector<InputQueue::Step> plan_send(std::string_view text, const protocol::Send& request, const text::Modes& modes);

}  // namespace perdix::job
