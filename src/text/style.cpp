#include "text/style.hpp"

#include <algorithm>
#include <cstddef>
#include <optional>

#include "text/escape_parser.hpp"

namespace perdix::text {
namespace {

constexpr unsigned kForeground = 38;
constexpr unsigned kBackground = 48;
constexpr unsigned kUnderlineColour = 58;
constexpr unsigned kLastUnderline = 5;

struct AttributeCodes {
  Style::Attribute attribute;
  unsigned on;
  unsigned off;
};

constexpr AttributeCodes kAttributes[] = {
    {Style::bold, 1, 22},    {Style::dim, 2, 22},    {Style::italic, 3, 23}, {Style::blink, 5, 25},
    {Style::inverse, 7, 27}, {Style::hidden, 8, 28}, {Style::struck, 9, 29}, {Style::overlined, 53, 55},
};

// The fields between separators. An empty field counts, and means 0.
class Fields {
 public:
  Fields(std::string_view text, char separator) : rest_(text), separator_(separator) {}

  bool done() const { return done_; }

  std::string_view next() {
    const std::size_t end = rest_.find(separator_);
    const std::string_view field = rest_.substr(0, end);
    done_ = end == std::string_view::npos;
    rest_.remove_prefix(done_ ? rest_.size() : end + 1);
    return field;
  }

  std::optional<std::uint8_t> next_byte() {
    if (done_) return std::nullopt;
    const std::string_view field = next();
    const unsigned number = leading_number(field);
    if (number > 255 || field.find(':') != std::string_view::npos) return std::nullopt;
    return static_cast<std::uint8_t>(number);
  }

 private:
  std::string_view rest_;
  char separator_;
  bool done_ = false;
};

// Reads `5, index` or `2, red, green, blue`. The standard's colon form has a colour space before the red.
bool read_colour(Fields& fields, bool has_colour_space, Colour& colour) {
  const auto mode = fields.next_byte();
  if (mode == 5) {
    const auto index = fields.next_byte();
    if (index) colour = Colour::indexed(*index);
    return index.has_value();
  }
  if (mode != 2) return false;
  if (has_colour_space) fields.next();
  const auto red = fields.next_byte();
  const auto green = fields.next_byte();
  const auto blue = fields.next_byte();
  if (!red || !green || !blue) return false;
  colour = Colour::rgb(*red, *green, *blue);
  return true;
}

bool apply_attribute(unsigned code, Style& style) {
  bool known = false;
  for (const auto& [attribute, on, off] : kAttributes) {
    if (code == on) style.attributes |= attribute;
    if (code == off) style.attributes &= static_cast<std::uint8_t>(~attribute);
    known = known || code == on || code == off;
  }
  return known;
}

bool apply_basic_colour(unsigned code, Style& style) {
  const auto index = static_cast<std::uint8_t>(code % 10);
  if (index > 7) return false;
  switch (code / 10) {
    case 3: style.foreground = Colour::basic(index); return true;
    case 4: style.background = Colour::basic(index); return true;
    case 9: style.foreground = Colour::basic(index + 8); return true;
    case 10: style.background = Colour::basic(index + 8); return true;
    default: return false;
  }
}

bool apply_code(unsigned code, Style& style) {
  switch (code) {
    case 0: style = {.link = style.link}; return true;
    case 4: style.underline = 1; return true;
    case 21: style.underline = 2; return true;
    case 24: style.underline = 0; return true;
    case 39: style.foreground = {}; return true;
    case 49: style.background = {}; return true;
    case 59: style.underline_colour = {}; return true;
    default: return apply_basic_colour(code, style) || apply_attribute(code, style);
  }
}

// Applies the next parameter, with the ones after it if it is a colour in the semicolon form.
bool apply_next(Fields& parameters, Style& style) {
  const std::string_view parameter = parameters.next();
  const auto colons = std::ranges::count(parameter, ':');
  Fields parts(parameter, ':');
  const unsigned code = leading_number(parts.next());
  Fields& arguments = colons > 0 ? parts : parameters;
  if (code == kForeground) return read_colour(arguments, colons > 4, style.foreground);
  if (code == kBackground) return read_colour(arguments, colons > 4, style.background);
  if (code == kUnderlineColour) return read_colour(arguments, colons > 4, style.underline_colour);
  if (colons == 0) return apply_code(code, style);
  const unsigned underline = leading_number(parts.next());
  if (code != 4 || underline > kLastUnderline) return false;
  style.underline = static_cast<std::uint8_t>(underline);
  return true;
}

void append_code(unsigned code, char separator, std::string& out) {
  out += std::to_string(code);
  out += separator;
}

void append_colour(unsigned code, const Colour& colour, std::string& out) {
  if (!colour.is_set()) return;
  const unsigned first = colour.values[0];
  if (colour.kind == Colour::Kind::basic) {
    append_code(code - 8 + (first < 8 ? first : first - 8 + 60), ';', out);
    return;
  }
  // Every terminal knows the semicolon form of 38 and 48. One that does not know 58 would misread its arguments.
  const char separator = code == kUnderlineColour ? ':' : ';';
  append_code(code, separator, out);
  if (colour.kind == Colour::Kind::indexed) {
    append_code(5, separator, out);
    append_code(first, ';', out);
    return;
  }
  out += separator == ':' ? "2::" : "2;";
  append_code(first, separator, out);
  append_code(colour.values[1], separator, out);
  append_code(colour.values[2], ';', out);
}

}  // namespace

bool Style::apply(std::string_view parameters) {
  bool understood = true;
  for (Fields fields(parameters, ';'); !fields.done();) understood = apply_next(fields, *this) && understood;
  return understood;
}

void append_style_change(const Style& from, const Style& to, std::string& out) {
  const auto look_alike = [](const Style& a, const Style& b) {
    return std::memcmp(&a, &b, offsetof(Style, link)) == 0;
  };
  if (look_alike(from, to)) return;
  out += look_alike(from, {}) ? "\x1b[" : "\x1b[0;";
  for (const AttributeCodes& codes : kAttributes) {
    if ((to.attributes & codes.attribute) != 0) append_code(codes.on, ';', out);
  }
  if (to.underline > 1) append_code(4, ':', out);
  if (to.underline > 0) append_code(to.underline > 1 ? to.underline : 4, ';', out);
  append_colour(kForeground, to.foreground, out);
  append_colour(kBackground, to.background, out);
  append_colour(kUnderlineColour, to.underline_colour, out);
  out.back() = 'm';  // In place of the last separator.
}

}  // namespace perdix::text
