#include <algorithm>

#include "cli/shared_flags.hpp"
#include "client/listing.hpp"
#include "client/location.hpp"
#include "output/json.hpp"
#include "output/output.hpp"
#include "output/tty.hpp"
#include "overview/wording.hpp"
#include "streams/name.hpp"
#include "text/sanitizer.hpp"
#include "text/width.hpp"
#include "views/last_lines.hpp"

namespace perdix::cli {
namespace {

using streams::Info;

constexpr std::size_t kLastLineColumns = 80;  // Where there is no screen to fit.
constexpr std::size_t kMinColumns = 16;

output::Json to_json(const Info& info, const client::QuietTimes& quiet) {
  output::Json line{
      {"name", info.definition.name},
      {"run", info.definition.run},
      {"state", info.state()},
      {"exit", info.exit() ? output::Json(*info.exit()) : output::Json()},
      {"killed", info.was_killed()},
      {"records", info.stored.records},
      {"bytes", info.stored.bytes},
      {"dropped", info.dropped.records},
      {"attention", info.attention},
      {"labels", info.definition.labels},
      {"opened", output::json_time(info.definition.first_opened())},
      {"updated", output::json_time(info.updated)},
      {"quiet", quiet.contains(info.key) ? output::Json(output::json_time(quiet.at(info.key))) : output::Json()}};
  if (info.definition.imported) line["host"] = info.definition.imported->host;
  if (info.silent_since) line["silent_since"] = output::json_time(*info.silent_since);
  if (info.ending && !info.ending->reason.empty()) line["reason"] = info.ending->reason;
  if (const std::optional<streams::TokenPace> pace = token_pace(info)) {
    const auto if_known = [](std::optional<double> value) { return value ? output::Json(*value) : output::Json(); };
    line["tokens"] = pace->count;
    line["tokens_per_second"] = if_known(pace->per_second);
    line["time_to_first_token"] = if_known(pace->seconds_to_first);
  }
  return line;
}

std::string state_of(const Info& info) {
  const std::string state = overview::state_text(info);
  return info.silent_since ? state.substr(0, state.rfind(info.state())) + streams::describe_silence(*info.silent_since)
                           : state;
}

/// The heads and then each stream, but for the last line.
std::vector<std::vector<std::string>> cells_of(const std::vector<Info>& streams, const client::QuietTimes& quiet) {
  const bool has_tokens = std::ranges::any_of(streams, [](const Info& info) { return token_pace(info).has_value(); });
  std::vector<std::vector<std::string>> rows{{"NAME", "STATE", "SIZE", "DROPPED"}};
  if (has_tokens) rows.back().insert(rows.back().end(), {overview::kTokenRateHead, overview::kFirstTokenHead});
  if (!quiet.empty()) rows.back().emplace_back(overview::kQuietHead);
  for (const Info& info : streams) {
    rows.push_back({text::printable(info.title()), state_of(info) + (info.attention ? " !" : ""),
                    output::size_text(info.stored.bytes), std::to_string(info.dropped.records)});
    if (has_tokens) {
      rows.back().insert(rows.back().end(), {overview::token_rate_text(info), overview::first_token_text(info)});
    }
    if (!quiet.empty())
      rows.back().push_back(quiet.contains(info.key) ? overview::quiet_text(0, quiet.at(info.key)) : "-");
  }
  return rows;
}

void print_table(const std::vector<Info>& streams, const client::QuietTimes& quiet,
                 const std::vector<std::string>& last_lines) {
  const std::vector<std::vector<std::string>> rows = cells_of(streams, quiet);
  std::vector<std::size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], text::display_width(row[i]));
  }
  const std::optional<terminal::Size> screen = output::screen_size();
  output::Output output;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    std::string line;
    for (std::size_t i = 0; i < widths.size(); ++i) {
      const std::string padding(widths[i] - text::display_width(rows[row][i]), ' ');
      line += (i < 2 ? rows[row][i] + padding : padding + rows[row][i]) + "  ";
    }
    const std::size_t used = text::display_width(line);
    const std::size_t room = screen && screen->columns > 0
                                 ? std::max(static_cast<std::size_t>(screen->columns), used + kMinColumns) - used
                                 : kLastLineColumns;
    line += row == 0 ? "LAST LINE" : text::keep_start(last_lines[row - 1], room);
    line.erase(line.find_last_not_of(' ') + 1);
    output.write(line + '\n');
  }
  output.flush();
}

void tell_of_namesake() {
  const unsigned number = protocol::Instance::from_environment().namesake();
  if (number == 1) return;
  const std::string host = streams::host_name();
  output::complain("another perdixd had this host's name, so these are the streams of " +
                   streams::quoted(host + '~' + std::to_string(number)) + "; --host " + streams::quoted(host) +
                   " reads the other's");
}

}  // namespace

int ls(Flags& flags) {
  protocol::List request;
  Patterns hosts;
  bool json = false;
  add_patterns(flags, request.patterns);
  flags.toggle("-a,--all", request.every_run, "Every stream, earlier runs too");
  flags.toggle("--json", json, "A JSON object for each stream");
  add_hosts(flags, hosts);
  flags.parse();

  if (!request.every_run) request.max_ended = overview::kRecentlyEnded;
  const client::Location location(hosts);
  const std::vector<Info> streams = location.list(request);
  if (location.is_daemon()) tell_of_namesake();
  const client::QuietTimes quiet = client::read_quiet_times(streams, location);
  if (json) {
    output::Output output;
    for (const Info& info : streams) output.write(output::json_line(to_json(info, quiet)));
    output.flush();
  } else if (!streams.empty()) {
    print_table(streams, quiet, views::read_last_lines(streams, location));
  }
  return 0;
}

}  // namespace perdix::cli
