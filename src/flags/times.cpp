#include "flags/times.hpp"

#include <perdix/error.hpp>

#include <algorithm>
#include <chrono>
#include <ctime>

#include "flags/values.hpp"
#include "streams/name.hpp"

namespace perdix::flags {
namespace {

constexpr std::int64_t kSecond = 1'000'000'000;
constexpr std::int64_t kLastSecond = 9'000'000'000;  // In 2255. Its nanoseconds still fit.
constexpr std::size_t kUnixDigits = 10;              // A shorter number is a duration that lacks its unit.

/// Takes the parts of a time off its front. After one that is not there, it is never `done`.
class TimeText {
 public:
  explicit TimeText(std::string_view text) : rest_(text) {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    while (rest_.ends_with(' ')) rest_.remove_suffix(1);
  }

  bool done() const { return is_good_ && rest_.empty(); }
  void require(bool holds) { is_good_ = is_good_ && holds; }
  std::size_t digits() const { return std::min(rest_.size(), rest_.find_first_not_of("0123456789")); }

  bool take(std::string_view any_of) {
    const bool is_there = !rest_.empty() && any_of.find(rest_.front()) != std::string_view::npos;
    if (is_there) rest_.remove_prefix(1);
    return is_there;
  }

  template <class Number>
  Number number(std::size_t fewest, std::size_t most, Number largest) {
    const std::size_t size = std::min(digits(), most);
    const Number value = parse_number<Number>(rest_.substr(0, size)).value_or(0);
    rest_.remove_prefix(size);
    require(size >= fewest && value <= largest);
    return value;
  }

 private:
  std::string_view rest_;
  bool is_good_ = true;
};

struct Moment {
  std::int64_t second = 0;  // Unless it has a `clock`.
  std::optional<std::tm> clock;
  bool has_date = true;
  std::optional<int> offset;  // Of its zone, in seconds.
  std::int64_t fraction = 0;
  std::int64_t last_digit = 1;  // What that is worth.

  /// With no date it is on the day of `day`, or so many days later.
  std::uint64_t time(std::uint64_t day, int days_later = 0) const {
    std::int64_t seconds = second;
    if (clock) {
      std::tm fields = *clock;
      if (!has_date) {
        const std::time_t shifted = static_cast<std::time_t>(day / kSecond) + offset.value_or(0);
        std::tm date{};
        (offset ? gmtime_r : localtime_r)(&shifted, &date);
        fields.tm_year = date.tm_year;
        fields.tm_mon = date.tm_mon;
        fields.tm_mday = date.tm_mday + days_later;
      }
      fields.tm_isdst = -1;
      seconds = offset ? timegm(&fields) - *offset : std::mktime(&fields);
    }
    return (std::clamp<std::int64_t>(seconds, 0, kLastSecond) * kSecond) + fraction;
  }
};

void take_fraction(TimeText& text, Moment& moment) {
  if (!text.take(".,")) return;
  text.require(text.digits() != 0);
  for (moment.last_digit = kSecond; text.digits() != 0 && moment.last_digit > 1;) {
    moment.last_digit /= 10;
    moment.fraction += text.number(1, 1, 9) * moment.last_digit;
  }
}

void take_date(TimeText& text, std::tm& fields) {
  const int year = text.number(4, 4, 9999);
  text.require(text.take("-"));
  const unsigned month = text.number(1, 2, 12U);
  text.require(text.take("-"));
  const unsigned day = text.number(1, 2, 31U);
  text.require((std::chrono::year(year) / std::chrono::month(month) / std::chrono::day(day)).ok());
  fields.tm_year = year - 1900;
  fields.tm_mon = static_cast<int>(month) - 1;
  fields.tm_mday = static_cast<int>(day);
}

void take_clock(TimeText& text, Moment& moment) {
  moment.clock->tm_hour = text.number(1, 2, 23);
  text.require(text.take(":"));
  moment.clock->tm_min = text.number(2, 2, 59);
  if (text.take(":")) {
    moment.clock->tm_sec = text.number(2, 2, 60);
    take_fraction(text, moment);
  }
  text.take(" ");
  if (text.take("Zz")) {
    moment.offset = 0;
  } else if (const bool is_east = text.take("+"); is_east || text.take("-")) {
    int minutes = 60 * text.number(2, 2, 23);
    if (text.take(":") || text.digits() != 0) minutes += text.number(2, 2, 59);
    moment.offset = 60 * (is_east ? minutes : -minutes);
  }
}

Moment parse_moment(std::string_view typed, std::uint64_t now) {
  if (const auto duration = parse_duration(typed)) {
    const auto time = static_cast<std::int64_t>(now - std::min<std::uint64_t>(now, duration->count()));
    return {.second = time / kSecond, .fraction = time % kSecond};
  }
  TimeText text(typed);
  Moment moment;
  if (text.take("@") || text.digits() == kUnixDigits) {
    moment.second = text.number(1, kUnixDigits, kLastSecond);
    take_fraction(text, moment);
  } else {
    moment.clock = std::tm{};
    moment.has_date = text.digits() > 2;
    if (moment.has_date) take_date(text, *moment.clock);
    if (!moment.has_date || text.take("Tt ")) take_clock(text, moment);
  }
  if (text.done()) return moment;
  throw Error(
      streams::quoted(typed) +
      " is not a duration with units, such as 90s, 10m or 1h30m, or a time, such as 14:30 or 2027-01-02T14:30:05");
}

}  // namespace

std::uint64_t parse_start(std::string_view text, std::uint64_t now) {
  const Moment moment = parse_moment(text, now);
  return moment.time(now, moment.time(now) > now ? -1 : 0);
}

std::uint64_t parse_end(std::string_view text, std::uint64_t now, std::optional<std::string_view> start) {
  const Moment moment = parse_moment(text, now);
  const std::uint64_t rest = moment.last_digit - 1;
  if (!start || parse_duration(*start)) return moment.time(now) + rest;
  const std::uint64_t first = parse_start(*start, now);
  return moment.time(first, moment.time(first) + rest < first ? 1 : 0) + rest;
}

}  // namespace perdix::flags
