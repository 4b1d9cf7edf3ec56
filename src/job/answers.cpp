#include "job/answers.hpp"

#include <set>

#include "job/notifications.hpp"

namespace perdix::job {
namespace {

constexpr unsigned kThemeQuery = 996;
constexpr unsigned kThemeReports = 2031;
constexpr unsigned kCursorColour = 12;
// A job that asks faster than it is answered must not fill the holder.
constexpr std::size_t kMaxWaitingBytes = std::size_t{64} << 10;

std::string theme_report(bool is_dark) { return is_dark ? "\x1b[?997;1n" : "\x1b[?997;2n"; }

std::string_view take_field(std::string_view& fields) {
  const std::string_view field = fields.substr(0, fields.find(';'));
  fields = text::skip_fields(fields, ';', 1);
  return field;
}

}  // namespace

void Answers::add(std::string_view answer) {
  if (waiting_.empty()) {
    ready_ += answer;
  } else if (waiting_bytes_ < kMaxWaitingBytes) {
    waiting_bytes_ += answer.size();
    waiting_.back().after += answer;
  }
}

void Answers::wait_for(std::string name, std::string_view terminator) {
  has_asked_ = true;
  if (waiting_bytes_ >= kMaxWaitingBytes) return;
  waiting_bytes_ += sizeof(Waiting) + terminator.size();
  waiting_.push_back({std::move(name), std::string(terminator)});
}

void Answers::on_sequence(const text::ControlSequence& query, const text::Modes& modes, terminal::Size size,
                          terminal::Point cursor) {
  const unsigned number = query.number(0);
  const auto is = [&query](char marker, std::string_view intermediates, char command) {
    return query.command == command && query.marker == marker && query.intermediates == intermediates;
  };
  const auto pair = [](auto first, auto second) { return std::to_string(first) + ";" + std::to_string(second); };
  if (is(0, "", 'n') && number == 5) {
    add("\x1b[0n");
  } else if ((is(0, "", 'n') || is('?', "", 'n')) && number == 6) {
    add((query.marker == '?' ? "\x1b[?" : "\x1b[") + pair(cursor.row + 1, cursor.column + 1) + "R");
  } else if (is('?', "", 'n') && number == kThemeQuery) {
    wait_for({}, {});
  } else if (is(0, "", 'c') && number == 0) {
    add("\x1b[?62;22c");  // A VT220 with colours.
  } else if (is('>', "", 'c') && number == 0) {
    add("\x1b[>1;10;0c");
  } else if (is('>', "", 'q') && number == 0) {
    add("\x1bP>|perdix " PERDIX_VERSION "\x1b\\");
  } else if (is(0, "", 't') && number == 18) {
    add("\x1b[8;" + pair(size.rows, size.columns) + "t");
  } else if (is('?', "", 'u') && query.parameters.empty()) {
    add("\x1b[?" + std::to_string(modes.keyboard_flags()) + "u");
  } else if (is('?', "", 'm') && number == text::Modes::kOtherKeys) {
    add("\x1b[>" + pair(number, modes.other_keys_level()) + "m");
  } else if (is('?', "$", 'p')) {
    const std::optional<bool> on = number == kThemeReports ? follows_theme_ : modes.find(number);
    add("\x1b[?" + pair(number, on ? (*on ? 1 : 2) : 0) + "$y");
  } else if (is('?', "", 'h') || is('?', "", 'l')) {
    for (std::size_t i = 0, count = query.count(); i < count; ++i) {
      if (query.number(i) == kThemeReports) follows_theme_ = query.command == 'h';
    }
  }
}

void Answers::on_string(char introducer, std::string_view query, bool ended_at_bell) {
  // Requests for a setting and for a terminfo entry: there is none.
  if (introducer == 'P' && query.starts_with("$q")) add("\x1bP0$r\x1b\\");
  if (introducer == 'P' && query.starts_with("+q")) add("\x1bP0+r\x1b\\");
  if (introducer != ']') return;
  add(Notifications::answer(query));
  on_colour_query(query, ended_at_bell ? "\a" : "\x1b\\");
}

/// `4;1;?;2;?` asks for two of the 256, and `10;?;?` for the foreground and the background.
void Answers::on_colour_query(std::string_view query, std::string_view terminator) {
  const std::string_view command = take_field(query);
  const bool is_indexed = command == "4";
  if (!is_indexed && !Palette::is_name(command)) return;
  for (unsigned next = text::leading_number(command); !query.empty() && next <= kCursorColour;) {
    std::string name = is_indexed ? "4;" + std::string(take_field(query)) : std::to_string(next++);
    if (take_field(query) == "?" && Palette::is_name(name)) wait_for(std::move(name), terminator);
  }
}

std::vector<std::string> Answers::ask_for_colours() {
  asked_ = waiting_.size();
  std::set<std::string> names{"10", "11"};
  for (const Waiting& each : waiting_) names.insert(each.name);
  names.erase("");
  return {names.begin(), names.end()};
}

void Answers::supply(const Palette& palette) {
  const bool is_dark = palette.is_dark();
  for (; asked_ != 0; --asked_, waiting_.pop_front()) {
    const auto& [name, after] = waiting_.front();
    ready_.append(name.empty() ? theme_report(is_dark) : "\x1b]" + name + ";" + palette.colour(name)).append(after);
    waiting_bytes_ -= sizeof(Waiting) + after.size();
  }
  if (std::exchange(is_dark_, is_dark) == !is_dark && follows_theme_) add(theme_report(is_dark));
}

}  // namespace perdix::job
