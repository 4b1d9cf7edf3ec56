#include "overview/wording.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "streams/name.hpp"
#include "text/width.hpp"

namespace perdix::overview {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::size_t kMaxDigits = 9;

/// A name, around its last number.
struct Numbered {
  std::string_view before;
  std::string_view digits;
  std::string_view after;

  explicit Numbered(std::string_view name) : before(name) {
    const std::size_t end = name.find_last_of(kDigits) + 1;
    const std::size_t begin = end == 0 ? 0 : name.find_last_not_of(kDigits, end - 1) + 1;
    if (end == 0 || end - begin > kMaxDigits) return;
    before = name.substr(0, begin);
    digits = name.substr(begin, end - begin);
    after = name.substr(end);
  }

  bool is_like(const Numbered& other) const {
    return !digits.empty() && !other.digits.empty() && before == other.before && after == other.after;
  }
  bool follows(const Numbered& other) const {
    return std::stol(std::string(digits)) == std::stol(std::string(other.digits)) + 1;
  }
};

std::string ranges_of(std::span<const Numbered> names) {
  std::string out;
  for (std::size_t first = 0, last = 0; first < names.size(); first = ++last) {
    while (last + 1 < names.size() && names[last + 1].follows(names[last])) ++last;
    out.append(first == 0 ? "" : ",").append(names[first].digits);
    if (last > first) out.append(last == first + 1 ? "," : "-").append(names[last].digits);
  }
  return names.size() == 1 ? out : "{" + out + "}";
}

/// With a decimal, if that takes no more than three columns.
std::string two_digits(double number) {
  const long tenths = std::lround(number * 10);
  if (tenths >= 100) return std::to_string(std::lround(number));
  return std::to_string(tenths / 10) + "." + std::to_string(tenths % 10);
}

struct Unit {
  Time length;
  Time from;  // How much time it takes to be counted in this unit.
  Time step;  // Changes wait for a multiple of this.
  char letter;
};

Unit unit_for(Time span) {
  constexpr Time kMinute = 60 * kSecond;
  constexpr Time kHour = 60 * kMinute;
  constexpr Time kDay = 24 * kHour;
  constexpr Unit kUnits[] = {{kDay, 2 * kDay, kMinute, 'd'},
                             {kHour, 2 * kHour, kMinute, 'h'},
                             {kMinute, kMinute, 10 * kSecond, 'm'},
                             {kSecond, 0, kSecond, 's'}};
  return *std::ranges::find_if(kUnits, [&](const Unit& unit) { return span >= unit.from; });
}

}  // namespace

int columns_of(std::string_view utf8) { return static_cast<int>(text::display_width(utf8)); }

std::string short_number(double number) {
  std::string_view units = " kMGTPE";
  while (number >= 999.5 && units.size() > 1) {
    number /= 1000;
    units.remove_prefix(1);
  }
  if (units[0] == ' ') return std::to_string(std::lround(number > 0 ? std::max(number, 1.0) : 0));
  return two_digits(number) + units[0];
}

std::string token_rate_text(const streams::Info& info) {
  const std::optional<double> rate = token_pace(info).value_or(streams::TokenPace{}).per_second;
  if (!rate) return "-";
  return *rate < 10 ? two_digits(*rate) : short_number(*rate);
}

std::string first_token_text(const streams::Info& info) {
  const std::optional<double> seconds = token_pace(info).value_or(streams::TokenPace{}).seconds_to_first;
  if (!seconds) return "-";
  if (*seconds < 0.9995) return two_digits(*seconds * 1000) + "ms";
  if (*seconds < 999.5) return two_digits(*seconds) + "s";
  return short_number(*seconds) + "s";
}

std::string quiet_text(Time since, Time now) {
  const Time span = now - std::min(now, since);
  const Unit unit = unit_for(span);
  return std::to_string(span / unit.length) + unit.letter;
}

Time next_quiet_text(Time since, Time now) {
  const Time span = now - std::min(now, since);
  const Unit unit = unit_for(span);
  const Time change = since + (((span / unit.length) + 1) * unit.length);
  return (change + unit.step - 1) / unit.step * unit.step;
}

std::string state_text(const streams::Info& info) {
  if (info.was_killed()) return info.lingers() ? "killed, " + std::string(info.state()) : "killed";
  if (info.lingers()) return "exit " + std::to_string(*info.exit()) + ", " + std::string(info.state());
  if (info.ending && info.ending->exit) return "exit " + std::to_string(*info.ending->exit);
  return info.state() == "ended" && !info.ending->reason.empty() ? "failed" : std::string(info.state());
}

std::string state_text(const streams::Info& info, bool brief) {
  if (info.ending && info.ending->killed) return brief ? "kill" : "killed";
  if (!info.ending || info.ending->lost) return std::string(info.state());
  const streams::Ending& ending = *info.ending;
  if (ending.exit.value_or(0) != 0) return brief ? "✗" + std::to_string(*ending.exit) : state_text(info);
  if (!ending.reason.empty()) return brief ? "fail" : "failed";
  if (ending.exit) return "done";
  return brief ? "end" : state_text(info);
}

std::string shortened(std::string_view name, int columns) {
  if (columns_of(name) <= columns) return std::string(name);
  if (columns <= 0) return {};
  std::string start = text::keep_start(name, (static_cast<std::size_t>(columns) / 3) + 1);
  start.resize(start.size() - text::kEllipsis.size());
  return start + text::keep_end(name, static_cast<std::size_t>(columns) - text::display_width(start));
}

std::size_t shared_group(std::span<const std::string_view> names) {
  if (names.empty()) return 0;
  std::string_view shared = names[0];
  for (const std::string_view name : names) {
    shared = shared.substr(0, static_cast<std::size_t>(std::ranges::mismatch(shared, name).in1 - shared.begin()));
  }
  return shared.find_last_of('/') + 1;
}

std::string joined_names(std::vector<std::string_view> names) {
  std::ranges::sort(names, streams::natural_less);
  const std::vector<Numbered> parts(names.begin(), names.end());
  std::string out;
  for (std::size_t first = 0, end = 1; first < parts.size(); first = end++) {
    while (end < parts.size() && parts[end].is_like(parts[first])) ++end;
    out.append(first == 0 ? "" : " ").append(parts[first].before);
    out.append(ranges_of(std::span(parts).subspan(first, end - first))).append(parts[first].after);
  }
  return out;
}

std::string label_of(std::span<const Source* const> sources, bool hosts) {
  std::map<std::string_view, std::vector<std::string_view>, decltype(&streams::natural_less)> by_host(
      streams::natural_less);
  for (const Source* source : sources) by_host[hosts ? std::string_view(source->host) : ""].push_back(source->title);
  std::string out;
  for (const auto& [host, names] : by_host) {
    out.append(out.empty() ? "" : ", ").append(host).append(host.empty() ? "" : " ").append(joined_names(names));
  }
  return out;
}

}  // namespace perdix::overview
