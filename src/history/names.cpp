#include "history/names.hpp"

#include <tuple>

namespace perdix::history {

bool Names::Order::operator()(const Run& a, const Run& b) const {
  if (const int order = a.stream->name().compare(b.stream->name()); order != 0) return order < 0;
  return std::tuple(a.stream->run(), a.stream->opened(), a.key) <
         std::tuple(b.stream->run(), b.stream->opened(), b.key);
}

Names::Runs Names::runs_at(Iterator first) const {
  const auto second = std::next(first);
  const bool is_alone = second == end() || second->stream->name() != first->stream->name();
  return {first, is_alone ? second : after(first->stream->name())};
}

Names::Runs Names::runs_of(std::string_view name) const {
  const auto first = from(name);
  return first != end() && first->stream->name() == name ? runs_at(first) : Runs(first, first);
}

const Names::Run* Names::newest(std::string_view name) const {
  const Runs runs = runs_of(name);
  return runs.empty() ? nullptr : &runs.back();
}

}  // namespace perdix::history
