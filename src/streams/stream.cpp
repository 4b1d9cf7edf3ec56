#include "streams/stream.hpp"

namespace perdix::streams {

std::string counted(u64 count, std::string_view noun) {
  return std::to_string(count) + " " + std::string(noun) + (count == 1 ? "" : "s");
}

std::string describe(const Gap& gap) {
  if (gap.reason == "cut") return "the record before this was cut short";
  if (!gap.is_counted) return "an unknown number of records " + gap.reason;
  if (gap.missing == Count{}) return "history is " + gap.reason + " here; no text is missing";
  return counted(gap.missing.records, "record") + " (" + counted(gap.missing.bytes, "byte") + ") " + gap.reason;
}

std::string describe(const Ending& ending) {
  const std::string status = ending.exit.value_or(0) != 0 ? " with status " + std::to_string(*ending.exit) : "";
  return (ending.lost ? "lost" : "ended") + status + (ending.reason.empty() ? "" : ": " + ending.reason);
}

}  // namespace perdix::streams
