#include "streams/stream.hpp"

#include <algorithm>
#include <ctime>

namespace perdix::streams {

std::optional<Level> parse_level(std::string_view text) {
  const auto is_named = [text](std::string_view name) {
    return std::ranges::equal(text, name, {}, [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; });
  };
  if (is_named("warn")) return Level::warning;
  const auto* const found = std::ranges::find_if(kLevelNames, is_named);
  if (found == kLevelNames.end()) return std::nullopt;
  return static_cast<Level>(found - kLevelNames.begin());
}

std::optional<u64> quiet_since(const Info& info, u64 last_record) {
  if (info.ending) return std::nullopt;
  if (info.definition.job != Job::terminal) return std::max(info.updated, info.definition.opened);
  if (last_record != 0) return last_record;
  return info.stored.bytes == 0 ? info.definition.opened : info.updated;
}

std::optional<TokenPace> token_pace(const Info& info) {
  if (!info.checkpoint || !info.checkpoint->tokens) return std::nullopt;
  const Tokens& tokens = *info.checkpoint->tokens;
  TokenPace pace{info.stored.records - std::min(info.stored.records, tokens.others)};
  if (tokens.first == 0) return pace;
  const auto seconds = [](u64 from, u64 to) { return static_cast<double>(to - std::min(from, to)) / 1e9; };
  pace.seconds_to_first = seconds(tokens.began, tokens.first);
  const double span = seconds(tokens.first, info.ending ? tokens.last : std::max(tokens.last, info.updated));
  if (pace.count > 1 && span > 0) pace.per_second = static_cast<double>(pace.count - 1) / span;
  return pace;
}

std::string counted(u64 count, std::string_view noun) {
  return std::to_string(count) + " " + std::string(noun) + (count == 1 ? "" : "s");
}

std::string describe(const Gap& gap) {
  if (gap.reason == kEarlyNotice) return "what follows is early: the GPU has not got to a line that comes before it";
  if (gap.reason == "cut") return "the record before this was cut short";
  if (!gap.is_counted) return "an unknown number of records " + gap.reason;
  if (gap.missing == Count{}) return "history is " + gap.reason + " here; no text is missing";
  return counted(gap.missing.records, "record") + " (" + counted(gap.missing.bytes, "byte") + ") " + gap.reason;
}

bool is_failure(const Ending& ending) {
  return !ending.killed && (ending.lost || ending.exit.value_or(0) != 0 || !ending.reason.empty());
}

std::string describe(const Ending& ending) {
  if (ending.killed && !ending.lost) return ending.reason.empty() ? "killed" : "killed: " + ending.reason;
  const std::string status = ending.exit.value_or(0) != 0 ? " with status " + std::to_string(*ending.exit) : "";
  const char* const ended = ending.reason.empty() || ending.exit ? "ended" : "failed";
  return (ending.lost ? "lost" : ended) + status + (ending.reason.empty() ? "" : ": " + ending.reason);
}

std::string describe_silence(u64 since) {
  const auto day_and_time = [](std::time_t seconds) {
    std::tm local{};
    localtime_r(&seconds, &local);
    std::array<char, 32> day{};
    std::array<char, 32> time{};
    std::strftime(day.data(), day.size(), "%F ", &local);
    std::strftime(time.data(), time.size(), "%T", &local);
    return std::pair<std::string, std::string>(day.data(), time.data());
  };
  const auto [day, time] = day_and_time(static_cast<std::time_t>(since / 1'000'000'000));
  return "silent since " + (day == day_and_time(std::time(nullptr)).first ? time : day + time);
}

}  // namespace perdix::streams
