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
class Typist {
 public:
  struct Step {
    PeerId peer = 0;  // 0 for the terminal's own answers.
    std::string bytes;
    std::chrono::milliseconds pause{0};  // After the step before.
    /// Runs before the bytes are typed. If it returns false it is tried again at the next call.
    std::function<bool()> first;
  };

  void add(Step step);
  /// The bytes that wait from one peer.
  std::size_t backlog(PeerId peer) const { return backlogs_.contains(peer) ? backlogs_.at(peer) : 0; }

  struct Wait {
    bool for_room = false;
    os::Timeout timeout;
  };
  /// Types what the terminal will take, and says what to wait for before calling again.
  Wait type(const os::Fd& terminal);

 private:
  std::deque<Step> steps_;
  std::size_t typed_ = 0;  // Of the first step.
  os::Clock::time_point finished_at_;
  std::map<PeerId, std::size_t> backlogs_;
};

/// The steps of one `perdix send`, for a job in these modes. Throws if the job could not read the text as it is.
std::vector<Typist::Step> plan_send(std::string_view text, const protocol::Send& request, const text::Modes& modes,
                                    bool reads_lines);

}  // namespace perdix::job
