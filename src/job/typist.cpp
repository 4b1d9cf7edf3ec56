#include "job/typist.hpp"

#include <unistd.h>

#include "streams/name.hpp"
#include "terminal/keys.hpp"

namespace perdix::job {

using namespace std::chrono_literals;

namespace {

// Agents take an Enter that comes sooner for part of the paste, and most programs a key after Escape for Alt.
constexpr auto kPauseBeforeEnter = 200ms;
constexpr auto kPauseAfterEscape = 100ms;
// In canonical mode the system drops the rest of a longer line, and says nothing.
constexpr std::size_t kLongestLine = 4095;

void check_line_lengths(std::string_view text) {
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find_first_of("\r\n", start), text.size());
    if (end - start > kLongestLine) {
      throw Error("the job reads whole lines, which a terminal cuts at " + std::to_string(kLongestLine) +
                  " bytes, and one has " + std::to_string(end - start) + "; nothing was sent");
    }
    start = end + 1;
  }
}

}  // namespace

void Typist::add(Step step) {
  if (!step.bytes.empty()) backlogs_[step.peer] += step.bytes.size();
  steps_.push_back(std::move(step));
}

Typist::Wait Typist::type(const os::Fd& terminal) {
  for (; !steps_.empty(); steps_.pop_front()) {
    Step& step = steps_.front();
    if (const auto left = finished_at_ + step.pause - os::Clock::now(); left > 0ms) return {.timeout = left};
    if (step.first && !step.first()) return {};
    step.first = nullptr;
    while (typed_ < step.bytes.size()) {
      const ssize_t count =
          os::retry([&] { return write(terminal.get(), &step.bytes[typed_], step.bytes.size() - typed_); });
      if (count < 0 && errno == EAGAIN) return {.for_room = true};
      typed_ = count < 0 ? step.bytes.size() : typed_ + count;  // A terminal that has been hung up takes nothing.
    }
    if (typed_ != 0 && (backlogs_[step.peer] -= typed_) == 0) backlogs_.erase(step.peer);
    typed_ = 0;
    finished_at_ = os::Clock::now();
  }
  return {};
}

std::vector<Typist::Step> plan_send(std::string_view text, const protocol::Send& request, const text::Modes& modes,
                                    bool reads_lines) {
  using terminal::Key;
  std::vector<Typist::Step> steps;
  if (!text.empty()) steps.push_back({.bytes = std::string(text)});
  if (!text.empty() && modes.has(text::Modes::kBracketedPaste)) {
    if (text.find(terminal::kPasteEnd) != std::string_view::npos) {
      throw Error("the text holds the escape that ends a paste, so its rest would act as keys; nothing was sent");
    }
    steps.back().bytes.insert(0, terminal::kPasteStart).append(terminal::kPasteEnd);
  }
  if (!text.empty() && reads_lines) check_line_lengths(steps.back().bytes);

  auto pause = 0ms;
  for (const std::string& name : request.keys) {
    const std::optional<Key> key = terminal::parse_key(name);
    if (!key) throw Error(streams::quoted(name) + " is no key");
    steps.push_back({.bytes = terminal::encode_key(*key, modes), .pause = pause});
    pause = *key == Key{Key::escape} ? kPauseAfterEscape : 0ms;
  }
  if (request.enter) steps.push_back({.bytes = "\r", .pause = steps.empty() ? 0ms : kPauseBeforeEnter});
  return steps;
}

}  // namespace perdix::job
