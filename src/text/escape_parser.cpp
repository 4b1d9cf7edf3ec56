#include "text/escape_parser.hpp"

#include <algorithm>

#include "utf8/ascii.hpp"

namespace perdix::text {
namespace {

constexpr char kBell = 0x07;
constexpr char kCancel = 0x18;
constexpr char kSubstitute = 0x1A;
constexpr char kEscape = 0x1B;
constexpr char32_t kDelete = 0x7F;

bool is_intermediate(char byte) { return byte >= ' ' && byte <= '/'; }
bool is_parameter(char byte) { return byte >= '0' && byte <= ';'; }
bool is_marker(char byte) { return byte >= '<' && byte <= '?'; }

constexpr std::string_view kInlineFile = "1337;File=";

// How much of valid UTF-8 comes before the first C0, DEL or C1. A C1 is C2 followed by 80 to 9F.
std::size_t text_prefix(std::string_view utf8) {
  std::size_t size = printable_ascii_prefix(utf8);
  while (size < utf8.size()) {
    const auto byte = static_cast<unsigned char>(utf8[size]);
    if (byte < 0x20 || byte == kDelete) break;
    if (byte == 0xC2 && static_cast<unsigned char>(utf8[size + 1]) < 0xA0) break;
    size += byte < 0x80 ? printable_ascii_prefix(utf8.substr(size)) : 1;
  }
  return size;
}

}  // namespace

bool is_base64(char byte) {
  return (byte >= '/' && byte <= '9') || (byte >= 'A' && byte <= 'Z') || (byte >= 'a' && byte <= 'z') || byte == '+' ||
         byte == '=';
}

unsigned leading_number(std::string_view parameters) {
  unsigned number = 0;
  for (const char digit : parameters) {
    if (digit < '0' || digit > '9') break;
    number = std::min((number * 10) + static_cast<unsigned>(digit - '0'), kMaxParameter);
  }
  return number;
}

std::string_view skip_fields(std::string_view parameters, char separator, std::size_t count) {
  for (; count != 0; --count) {
    const std::size_t end = parameters.find(separator);
    if (end == std::string_view::npos) return {};
    parameters.remove_prefix(end + 1);
  }
  return parameters;
}

unsigned ControlSequence::number(std::size_t index, unsigned otherwise) const {
  const unsigned value = leading_number(skip_fields(parameters, ';', index));
  return value != 0 ? value : otherwise;
}

std::size_t ControlSequence::count() const { return std::ranges::count(parameters, ';') + 1; }

void EscapeParser::feed(std::string_view bytes, Handler& handler) {
  while (!bytes.empty()) parse(repair_.take(bytes), handler);
}

void EscapeParser::finish(Handler& handler) {
  std::string rest;
  repair_.finish(rest);
  parse(rest, handler);
  state_ = State::ground;
}

std::string EscapeParser::unfinished() const {
  if (!in_escape()) return repair_.held();
  return (state_ == State::escape ? std::string{kEscape} : std::string{kEscape, introducer_}) + collected_ +
         repair_.held();
}

std::string EscapeParser::string_to_skip() const {
  if (!in_string()) return {};
  return std::string{kEscape, introducer_}.append(in_base64() ? kInlineFile : "0");
}

void EscapeParser::parse(std::string_view utf8, Handler& handler) {
  while (!utf8.empty()) {
    if (state_ == State::ground) {
      const std::size_t size = text_prefix(utf8);
      if (size > 0) handler.on_text(utf8.substr(0, size));
      utf8.remove_prefix(size);
    } else if (state_ == State::string && string_bytes_ < kMaxControlStringBytes) {
      const std::size_t size = printable_ascii_prefix(utf8.substr(0, kMaxControlStringBytes - string_bytes_));
      add_to_string(utf8.substr(0, size), handler);
      utf8.remove_prefix(size);
    }
    if (utf8.empty()) return;
    const std::string_view before = utf8;
    const char32_t character = take_character(utf8);
    step(character, before.substr(0, before.size() - utf8.size()), handler);
  }
}

void EscapeParser::step(char32_t character, std::string_view utf8, Handler& handler) {
  const char byte = utf8.front();
  if (character == kDelete) return;
  if (character < 0x20) {
    control(byte, handler);
  } else if (character >= 0x80 && character < 0xA0) {
    end_string(handler);
    begin(static_cast<char>(character - 0x40), handler);  // A C1 control is short for ESC and this byte.
  } else if (in_string() && string_bytes_ < kMaxControlStringBytes && (state_ == State::string || is_base64(byte))) {
    add_to_string(utf8, handler);
  } else if (in_string() || character >= 0x80 || collected_.size() > kMaxSequenceBytes) {
    state_ = State::ground;
    handler.on_text(utf8);
  } else if (is_intermediate(byte) || (state_ == State::sequence && byte < '@')) {
    collected_ += byte;
  } else if (state_ == State::sequence) {
    dispatch(byte, handler);
  } else if (collected_.empty()) {
    begin(byte, handler);
  } else {
    state_ = State::ground;
    handler.on_escape(collected_, byte);
  }
}

void EscapeParser::control(char byte, Handler& handler) {
  if (byte == kEscape) {
    // This also ends a string: its terminator, `ESC \`, is then an escape like any other.
    end_string(handler);
    state_ = State::escape;
    collected_.clear();
  } else if (byte == kBell && in_string() && introducer_ == ']') {
    ended_at_bell_ = true;
    end_string(handler);
  } else if (byte == kCancel || byte == kSubstitute) {
    state_ = State::ground;
  } else if (byte == '\n' && in_base64()) {
    state_ = State::wrapped_string;
  } else {
    if (byte == '\n') state_ = State::ground;
    if (!in_string()) handler.on_control(byte);
  }
}

void EscapeParser::begin(char introducer, Handler& handler) {
  collected_.clear();
  string_bytes_ = 0;
  ended_at_bell_ = false;
  introducer_ = introducer;
  switch (introducer) {
    case '[': state_ = State::sequence; break;
    case ']':
    case 'P':
    case 'X':
    case '^':
    case '_': state_ = State::string; break;
    default:
      state_ = State::ground;
      if (introducer != '\\') handler.on_escape({}, introducer);
  }
}

// Scripts fill these two from `base64`, which wraps its lines. They go on for as long as only base64 follows.
bool EscapeParser::in_base64() const {
  return in_string() && introducer_ == ']' &&
         (collected_.starts_with(kYankCommand) || collected_.starts_with(kInlineFile));
}

void EscapeParser::add_to_string(std::string_view utf8, const Handler& handler) {
  string_bytes_ += utf8.size();
  const auto keep = [&](std::size_t limit) {
    std::size_t size = std::min(utf8.size(), limit - std::min(limit, collected_.size()));
    while (size != 0 && size < utf8.size() && is_continuation(utf8[size])) ++size;
    collected_ += utf8.substr(0, size);
    utf8.remove_prefix(size);
  };
  keep(kMaxKeptStringBytes);
  if (!utf8.empty() && collected_.starts_with(kYankCommand) && handler.wants_yanks()) keep(kMaxYankBytes);
}

void EscapeParser::end_string(Handler& handler) {
  if (!in_string()) return;
  state_ = State::ground;
  handler.on_string(introducer_, collected_);
  if (collected_.size() > kMaxSequenceBytes) std::string().swap(collected_);
}

void EscapeParser::dispatch(char command, Handler& handler) {
  state_ = State::ground;
  ControlSequence sequence{.command = command};
  std::string_view rest = collected_;
  if (!rest.empty() && is_marker(rest.front())) {
    sequence.marker = rest.front();
    rest.remove_prefix(1);
  }
  const auto size = static_cast<std::size_t>(std::ranges::find_if_not(rest, is_parameter) - rest.begin());
  sequence.parameters = rest.substr(0, size);
  sequence.intermediates = rest.substr(size);
  if (std::ranges::all_of(sequence.intermediates, is_intermediate)) handler.on_sequence(sequence);
}

}  // namespace perdix::text
