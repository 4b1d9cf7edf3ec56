#include "bridge/shift.hpp"

#include <algorithm>
#include <array>
#include <cstdio>

#include "streams/name.hpp"

namespace perdix::bridge {
namespace {

constexpr std::chrono::milliseconds kShortestPause{20};
constexpr std::chrono::milliseconds kLongestPause{2000};
// Both are longer than a cluster takes to elect its leaders.
constexpr std::chrono::seconds kMaxRefusal{15};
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
  const os::Clock::time_point now = os::Clock::now();
  const bool is_first = !troubled_since_;
  if (is_first) troubled_since_ = now;
  if (gives_up_ && (!has_had_contact_ || now - *troubled_since_ > kLongestTrouble)) throw Error(trouble.what());

  const bool is_refusal = dynamic_cast<const Refusal*>(&trouble) != nullptr;
  refused_since_ = is_refusal ? std::optional(refused_since_.value_or(now)) : std::nullopt;
  if (is_refusal && !has_worked_ && now - *refused_since_ > kMaxRefusal) throw Error(trouble.what());

  const bool is_minor = is_first && dynamic_cast<const Disconnect*>(&trouble) != nullptr;
  if (!is_minor && said_.insert(trouble.what()).second) say(std::string(trouble.what()) + "; trying again");
  pause_ = std::clamp(2 * pause_, kShortestPause, kLongestPause);
  // At random, or a thousand hosts would come back to a server at the same moment.
  wait(-1, pause_ / 2 + std::chrono::milliseconds(random_() % (pause_.count() / 2)));
}

void Shift::note_progress() {
  if (!said_.empty()) say("the bridge works again");
  said_.clear();
  troubled_since_ = refused_since_ = std::nullopt;
  has_worked_ = true;
  pause_ = {};
}

}  // namespace perdix::bridge
