#include "tiles/line_format.hpp"

#include <perdix/detail/conversion.hpp>

#include <algorithm>
#include <bit>
#include <charconv>

namespace perdix::tiles {
namespace {

constexpr std::string_view kOpening = "pid (%u, %u, %u) idx (";
constexpr std::string_view kOperandOpening = ": (operand ";
/// For each width, the logarithm of the largest power of two with that many digits. Triton gives an extent of 1 none.
constexpr std::array<u32, 8> kBitsInWidth{0, 3, 6, 9, 13, 16, 19, 23};

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

bool take_suffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
}

std::optional<u32> take_number(std::string_view& text) {
  u32 number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc()) return std::nullopt;
  text.remove_prefix(end - text.data());
  return number;
}

u64 bits_of(const Value& value) {
  if (const auto* real = std::get_if<double>(&value)) return std::bit_cast<u64>(*real);
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return static_cast<u64>(*integer);
  return std::get<std::uint64_t>(value);
}

}  // namespace

bool LineFormat::resembles(std::string_view format) { return format.starts_with(kOpening); }

std::optional<LineFormat> LineFormat::parse(const std::string& format) {
  LineFormat parsed;
  std::string_view rest = format;
  if (!take_prefix(rest, kOpening) || !take_suffix(rest, "\n") || !parsed.take_axes(rest)) return std::nullopt;
  const std::size_t value_at = rest.rfind('%');
  if (value_at == std::string_view::npos || !parsed.take_type(std::string(rest.substr(value_at)))) return std::nullopt;
  rest = rest.substr(0, value_at);
  if (parsed.operand_.is_hex) take_suffix(rest, "0x");
  return parsed.take_label(rest) ? std::optional(parsed) : std::nullopt;
}

bool LineFormat::take_axes(std::string_view& rest) {
  while (!take_prefix(rest, ")")) {
    if (!take_prefix(rest, axes_.empty() ? "%" : ", %")) return false;
    const std::optional<u32> width = take_number(rest);
    if (!width || *width >= kBitsInWidth.size() || !take_prefix(rest, "u")) return false;
    axes_.push_back({*width == 0 ? 0 : kBitsInWidth.at(*width - 1) + 1, kBitsInWidth.at(*width)});
  }
  u32 bits = 0;
  for (std::size_t axis = axes_.size(); axis-- != 0; bits += axes_[axis].max_bits) axes_[axis].shift = bits;
  return bits <= Line::kIndexBits;
}

bool LineFormat::take_type(const std::string& text) {
  const detail::Conversion conversion = detail::parse_conversion(text.c_str(), 0);
  if (conversion.end != text.size() || text.find('*') != std::string::npos) return false;
  const bool is_long = conversion.bits == 64 || conversion.letter == 'p';
  operand_.is_hex = detail::is_one_of(conversion.letter, "axp");
  if (detail::is_one_of(conversion.letter, "di")) operand_.type = is_long ? Type::int64 : Type::int32;
  if (detail::is_one_of(conversion.letter, "uxp")) operand_.type = is_long ? Type::uint64 : Type::uint32;
  return detail::is_one_of(conversion.letter, "fadiuxp");
}

bool LineFormat::take_label(std::string_view text) {
  if (const std::size_t at = text.rfind(kOperandOpening); at != std::string_view::npos && text.ends_with(") ")) {
    std::string_view number = text.substr(at + kOperandOpening.size());
    operand_.number = take_number(number);
    if (!operand_.number || number != ") ") return false;
    text = text.substr(0, at);
  } else {
    take_suffix(text, ": ");
  }
  take_prefix(text, " ");
  while (!text.empty()) {
    // Triton does not escape a label, so a lone % there takes the element for its own argument.
    if (take_prefix(text, "%") && !text.starts_with('%')) return false;
    operand_.label += text.front();
    text.remove_prefix(1);
  }
  return true;
}

std::optional<LineFormat::Element> LineFormat::read(std::span<const Value> values) const {
  Element element{};
  if (values.size() != element.program.size() + axes_.size() + 1) return std::nullopt;
  auto value = values.begin();
  for (u32& coordinate : element.program) coordinate = static_cast<u32>(bits_of(*value++));
  for (const Axis& axis : axes_) {
    const u64 coordinate = bits_of(*value++);
    if (coordinate >> axis.max_bits != 0) return std::nullopt;
    element.index |= coordinate << axis.shift;
  }
  element.bits = bits_of(*value);
  return element;
}

Shape LineFormat::shape_for(u64 indexes) const {
  Shape shape;
  for (const Axis& axis : axes_) shape.push_back(std::max(1U << axis.min_bits, std::bit_ceil(axis.of(indexes) + 1)));
  return shape;
}

bool LineFormat::allows_larger_than(const Shape& shape) const { return shape != shape_for(~u64{0}); }

std::size_t LineFormat::element_at(u64 index, const Shape& shape) const {
  std::size_t element = 0;
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) element = (element * shape[axis]) + axes_[axis].of(index);
  return element;
}

}  // namespace perdix::tiles
