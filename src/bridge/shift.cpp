#include "bridge/shift.hpp"

#include <algorithm>
#include <array>
#include <cstdio>

#include "streams/name.hpp"

namespace perdix::bridge {
namespace {

constexpr std::chrono::milliseconds kShortestPause{20};
constexpr std::chrono::milliseconds kLongestPause{2000};
// Longer than a cluster takes to elect its leaders.
constexpr std::chrono::seconds kLongestTrouble{60};

}  // namespace

void say(std::string_view message) { std::fprintf(stderr, "perdix: %s\n", streams::escaped(message).c_str()); }

void Shift::check() {
  if (const std::optional<int> signal = signals_.take()) throw Stopped{*signal};
}

void Shift::wait(int fd, os::Timeout timeout) {
  std::array<pollfd, 2> entries{{{signals_.fd(), POLLIN, 0}, {fd, POLLIN, 0}}};
  os::wait_for_any(entries, timeout);
  if (entries[0].revents != 0) check();
}

void Shift::endure(const Trouble& trouble) {
  if (said_.empty()) troubled_since_ = os::Clock::now();
  if (gives_up_ && (!has_had_contact_ || os::Clock::now() - troubled_since_ > kLongestTrouble)) {
    throw Error(trouble.what());
  }
  if (std::exchange(said_, trouble.what()) != trouble.what()) say(said_ + "; trying again");
  pause_ = std::clamp(2 * pause_, kShortestPause, kLongestPause);
  // At random, or a thousand hosts would come back to a server at the same moment.
  wait(-1, pause_ / 2 + std::chrono::milliseconds(random_() % (pause_.count() / 2)));
}

void Shift::note_progress() {
  if (!std::exchange(said_, {}).empty()) say("the bridge works again");
  pause_ = {};
}

}  // namespace perdix::bridge
