#include "tiles/prints.hpp"

#include <unordered_set>
#include <utility>

namespace perdix::tiles {
namespace {

/// How many of its registers a thread is taken to fill with one element, at most.
constexpr std::size_t kMaxCopies = 16;

u64 thread_of(const Line& line) { return line.thread; }

/// Keeps each thread's lines in their order.
void sort_by_thread(std::span<Line> lines) {
  if (std::ranges::is_sorted(lines, {}, thread_of)) return;
  std::vector<std::size_t> next(thread_of(std::ranges::max(lines, {}, thread_of)) + 1);
  for (const Line& line : lines) ++next[line.thread];
  std::size_t before = 0;
  for (std::size_t& count : next) before += std::exchange(count, before);
  for (const Line& line : std::vector(lines.begin(), lines.end())) lines[next[line.thread]++] = line;
}

}  // namespace

Prints::Prints(std::span<Line> lines, Anchor anchor) : anchor_(anchor) {
  sort_by_thread(lines);
  for (auto first = lines.begin(); first != lines.end();) {
    const auto end = std::ranges::upper_bound(first, lines.end(), thread_of(*first), {}, thread_of);
    threads_.emplace_back(std::exchange(first, end), end);
  }
  const auto steps_of = [](Thread thread) { return thread.size(); };
  fewest_steps_ = std::ranges::min(threads_, {}, steps_of).size();
  // Of equals this is thread 0, whose first index is 0 in every layout.
  const Thread furthest = *std::ranges::max_element(threads_, {}, steps_of);
  while (bounds_.back() < furthest.size()) {
    bounds_.push_back(anchor == Anchor::none ? furthest.size() : end_of_print(furthest, bounds_.back()));
  }
}

bool Prints::is_copy(std::size_t step, std::size_t original) const {
  return std::ranges::all_of(threads_, [&](Thread thread) {
    return step >= thread.size() ||
           (at(thread, step).index == at(thread, original).index && at(thread, step).bits == at(thread, original).bits);
  });
}

// A print ends where its first index comes again. But a thread that holds an element in several registers prints it
// from each, as in 0 0 8 8. So exact copies of all steps so far, which then lead to a new index, are the same print.
std::size_t Prints::end_of_print(Thread thread, std::size_t first) const {
  std::unordered_set<u64> printed{u64{at(thread, first).index}};
  for (std::size_t step = first + 1; step < thread.size(); ++step) {
    if (at(thread, step).index == at(thread, first).index) {
      const std::size_t end = step;
      const std::size_t length = end - first;
      const std::size_t limit = std::min(first + (length * kMaxCopies), thread.size());
      while (step < limit && is_copy(step, step - length)) ++step;
      if (step == thread.size() || (step - first) % length != 0 || printed.contains(at(thread, step).index)) return end;
    }
    printed.insert(u64{at(thread, step).index});
  }
  return thread.size();
}

bool repeats_an_index(std::span<const Line> lines) {
  std::vector<u64> keys;
  keys.reserve(lines.size());
  for (const Line& line : lines) keys.push_back(u64{line.index} << Line::kThreadBits | line.thread);
  std::ranges::sort(keys);
  return std::ranges::adjacent_find(keys) != keys.end();
}

}  // namespace perdix::tiles
