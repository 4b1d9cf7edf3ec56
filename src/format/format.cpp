#include "format/format.hpp"

#include <perdix/detail/frame_layout.hpp>
#include <perdix/error.hpp>

#include <cmath>
#include <cstdlib>

#include "format/coding.hpp"
#include "format/digits.hpp"
#include "format/printf_field.hpp"
#include "os/bytes.hpp"

namespace perdix::format {
namespace {

using detail::Conversion;
using detail::Takes;
using detail::ValueType;

/// Texts are copied in whole pieces of this size, which is quicker than copying just enough.
constexpr std::uint32_t kTextPiece = 16;

[[noreturn]] void refuse_definition(const std::string& why) { throw Error("a format's definition " + why); }

/// The result is followed by a NUL.
std::string_view take_terminated(std::string_view& rest) {
  const std::size_t end = rest.find('\0');
  if (end == std::string_view::npos) refuse_definition("is cut short");
  const std::string_view text = rest.substr(0, end);
  rest.remove_prefix(end + 1);
  return text;
}

bool suits(ValueType type, Takes takes) {
  switch (type) {
    case ValueType::word: return takes == Takes::word;
    case ValueType::long_word: return takes == Takes::long_word || takes == Takes::pointer;
    case ValueType::float32:
    case ValueType::float64:
    case ValueType::float16:
    case ValueType::bfloat16: return takes == Takes::real;
    case ValueType::string: return takes == Takes::string;
  }
  return false;
}

ValueType take_type(std::string_view& types, Takes takes) {
  if (types.empty()) refuse_definition("has fewer arguments than its conversions take");
  const auto type = static_cast<ValueType>(types.front());
  if (!suits(type, takes)) refuse_definition("has an argument whose type does not fit its conversion");
  types.remove_prefix(1);
  return type;
}

/// `before` ends with the values of the stars.
Conversion without_stars(Conversion conversion, std::string_view before) {
  const auto take_last = [&] {
    const std::int64_t value = os::load<std::int32_t>(before.substr(before.size() - sizeof(std::int32_t)));
    before.remove_suffix(sizeof(std::int32_t));
    return value;
  };
  constexpr std::int64_t kWidest = detail::kWidestField;
  if (conversion.precision == Conversion::kStar) {
    const std::int64_t precision = std::max<std::int64_t>(take_last(), Conversion::kAbsent);
    conversion.precision = static_cast<int>(conversion.letter == 's' ? precision : std::min(precision, kWidest));
  }
  if (conversion.width == Conversion::kStar) {
    const std::int64_t width = take_last();
    conversion.left = conversion.left || width < 0;
    conversion.width = static_cast<int>(std::min(std::abs(width), kWidest));
  }
  return conversion;
}

std::string_view take_string(std::string_view& strings, std::uint32_t length) {
  const std::string_view text = strings.substr(0, length);
  strings.remove_prefix(std::min(detail::round_up(length, detail::kCellBytes), strings.size()));
  return text;
}

/// Takes its bytes off `strings`. False if they are not all there.
bool print_next_string(const Conversion& conversion, std::uint32_t length, std::string_view& strings, TextBuffer& out) {
  if (length == detail::kNullString) {
    print_string(conversion, std::nullopt, out);
    return true;
  }
  if (length > strings.size()) {
    out.append(strings);
    return false;
  }
  print_string(conversion, take_string(strings, length), out);
  return true;
}

double real_of(ValueType type, std::string_view value) {
  if (type == ValueType::float64) return os::load<double>(value);
  if (type == ValueType::float32) return os::load<float>(value);
  return (type == ValueType::float16 ? kFloat16 : kBfloat16).value_of(os::load<std::uint32_t>(value));
}

std::uint64_t bits_of(ValueType type, std::string_view value) {
  return type == ValueType::long_word ? os::load<std::uint64_t>(value) : os::load<std::uint32_t>(value);
}

bool print_value(const Conversion& conversion, ValueType type, std::string_view value, std::string_view& strings,
                 TextBuffer& out) {
  if (type == ValueType::string) return print_next_string(conversion, os::load<std::uint32_t>(value), strings, out);
  if (conversion.takes == Takes::real) {
    print_real(conversion, real_of(type, value), out);
  } else {
    print_integer(conversion, bits_of(type, value), out);
  }
  return true;
}

Value value_of(const Conversion& conversion, ValueType type, std::string_view value, std::string_view& strings) {
  if (conversion.takes == Takes::real) return real_of(type, value);
  const std::uint64_t bits = bits_of(type, value);
  if (type == ValueType::string) {
    return bits == detail::kNullString ? Value() : Value(std::string(take_string(strings, bits)));
  }
  const int unused = conversion.takes == Takes::pointer ? 0 : 64 - conversion.bits;
  if (detail::is_one_of(conversion.letter, "di")) return static_cast<std::int64_t>(bits << unused) >> unused;
  return bits << unused >> unused;
}

// These two always store the sign, since a branch on it is hard to predict.
inline char* write_signed(char* at, std::int64_t value) {
  *at = '-';
  const auto bits = static_cast<std::uint64_t>(value);
  return write_decimal(at + (bits >> 63), value < 0 ? 0 - bits : bits);
}

template <class Real>
[[gnu::always_inline]] inline char* write_signed_fixed(char* at, Real value, int precision) {
  *at = '-';
  at += std::signbit(value) ? 1 : 0;
  if (!std::isfinite(value)) return std::copy_n(std::isnan(value) ? "nan" : "inf", 3, at);
  if (precision < 0) precision = 6;
  if constexpr (std::is_same_v<Real, float>) return write_fixed_float(at, std::fabs(value), precision);
  return write_fixed(at, std::fabs(value), precision);
}

}  // namespace

Format Format::parse(std::string_view definition) {
  if (definition.size() > detail::kLongestDefinition) refuse_definition("is too long");
  if (definition.size() < sizeof(Site::line)) refuse_definition("is cut short");
  Format format;
  format.site_.line = os::load<std::uint32_t>(definition);
  definition.remove_prefix(sizeof(Site::line));
  std::string_view types = take_terminated(definition);
  format.site_.file = take_terminated(definition);
  const std::string text(take_terminated(definition));
  if (!definition.empty()) refuse_definition("goes on after its format");
  if (types.size() > detail::kMaxArguments) refuse_definition("has too many arguments");

  if (!format.site_.has_line()) format.site_.format = text;

  Step step;
  for (std::uint32_t at = 0; at < text.size();) {
    if (text[at] == '%') step.conversion = detail::parse_conversion(text.c_str(), at);
    if (text[at] != '%' || step.conversion.takes == Takes::nothing) {
      format.texts_ += text[at];
      ++step.text_bytes;
      at = text[at] == '%' ? step.conversion.end : at + 1;
      continue;
    }
    at = step.conversion.end;
    format.add_step(step, types);
    step = {.text_at = step.text_at + step.text_bytes};
  }
  if (!types.empty()) refuse_definition("has more arguments than its conversions take");
  format.ending_ = step;
  format.texts_.append(kTextPiece, '\0');
  format.room_ += format.texts_.size();
  return format;
}

void Format::add_step(Step step, std::string_view& types) {
  const Conversion& conversion = step.conversion;
  if (conversion.takes == Takes::unsupported) refuse_definition("has a conversion that is not supported");
  if (conversion.width > detail::kWidestField ||
      (conversion.precision > detail::kWidestField && conversion.takes != Takes::string)) {
    refuse_definition("has a width or a precision above " + std::to_string(detail::kWidestField));
  }
  for (const int field : {conversion.width, conversion.precision}) {
    if (field == Conversion::kStar) value_bytes_ += detail::value_bytes(take_type(types, Takes::word));
  }
  step.type = take_type(types, conversion.takes);
  step.value_at = value_bytes_;
  step.value_end = value_bytes_ += detail::value_bytes(step.type);
  step.shortcut = shortcut_for(conversion, step.type);
  if (step.takes_number_shortcut()) room_ += 1 + kNumberRoom + std::max(conversion.precision, 6);
  steps_.push_back(step);
}

Format::Shortcut Format::shortcut_for(const Conversion& conversion, ValueType type) {
  if (conversion.plus || conversion.space || conversion.alternate || conversion.width != Conversion::kAbsent ||
      conversion.precision == Conversion::kStar) {
    return Shortcut::none;
  }
  if (conversion.letter == 'f' && type == ValueType::float32) return Shortcut::fixed32;
  if (conversion.letter == 'f' && type == ValueType::float64) return Shortcut::fixed64;
  if (conversion.precision != Conversion::kAbsent || conversion.bits < 32) return Shortcut::none;
  const bool is_long = type == ValueType::long_word;
  switch (conversion.letter) {
    case 'd':
    case 'i': return is_long ? Shortcut::int64 : Shortcut::int32;
    case 'u': return is_long ? Shortcut::uint64 : Shortcut::uint32;
    case 'x': return is_long ? Shortcut::hex64 : Shortcut::hex32;
    case 's': return Shortcut::string;
    default: return Shortcut::none;
  }
}

[[gnu::always_inline]] inline char* Format::take_shortcut(const Step& step, std::string_view value, char* at) {
  switch (step.shortcut) {
    case Shortcut::int32: return write_signed(at, os::load<std::int32_t>(value));
    case Shortcut::uint32: return write_decimal(at, os::load<std::uint32_t>(value));
    case Shortcut::int64: return write_signed(at, os::load<std::int64_t>(value));
    case Shortcut::uint64: return write_decimal(at, os::load<std::uint64_t>(value));
    case Shortcut::hex32: return write_bits(at, os::load<std::uint32_t>(value), 4);
    case Shortcut::hex64: return write_bits(at, os::load<std::uint64_t>(value), 4);
    case Shortcut::fixed32: return write_signed_fixed(at, os::load<float>(value), step.conversion.precision);
    case Shortcut::fixed64: return write_signed_fixed(at, os::load<double>(value), step.conversion.precision);
    case Shortcut::string:
    case Shortcut::none: break;
  }
  return at;
}

inline char* Format::copy_text(const Step& step, char* at) const {
  const char* const text = texts_.data() + step.text_at;
  const std::uint32_t bytes = step.text_bytes;
  std::memcpy(at, text, kTextPiece);
  if (bytes > kTextPiece) std::memcpy(at, text, bytes);
  return at + bytes;
}

std::string_view Format::strings_of(std::string_view record) const {
  return record.substr(std::min(detail::round_up(value_bytes_, detail::kCellBytes), record.size()));
}

std::vector<Value> Format::values(std::string_view record) const {
  std::string_view strings = strings_of(record);
  std::vector<Value> values;
  for (const Step& step : steps_) {
    if (step.value_end > record.size()) break;
    values.push_back(value_of(step.conversion, step.type, record.substr(step.value_at), strings));
  }
  return values;
}

void Format::append(std::string_view record, TextBuffer& out) const {
  std::string_view strings = strings_of(record);
  char* at = out.room(room_);
  for (const Step& step : steps_) {
    at = copy_text(step, at);
    if (step.value_end > record.size()) return out.reach(at);
    const std::string_view value(record.data() + step.value_at, step.value_end - step.value_at);
    if (step.takes_number_shortcut()) {
      at = take_shortcut(step, value, at);
      continue;
    }
    out.reach(at);
    if (const auto length = os::load<std::uint32_t>(value);
        step.shortcut == Shortcut::string && length <= strings.size()) {
      at = std::copy_n(take_string(strings, length).begin(), length, out.room(room_ + length));
      continue;
    }
    const Conversion conversion = without_stars(step.conversion, record.substr(0, step.value_at));
    if (!print_value(conversion, step.type, value, strings, out)) return;
    at = out.room(room_);
  }
  out.reach(copy_text(ending_, at));
}

}  // namespace perdix::format
