#include "tiles/drawing.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <limits>
#include <span>

#include "streams/name.hpp"

namespace perdix::tiles {
namespace {

// NumPy's.
constexpr std::size_t kMaxUnshortened = 1000;
constexpr u32 kEdge = 3;

constexpr std::size_t kColumns = 120;
constexpr std::array kTypeNames{"float", "int32", "uint32", "int64", "uint64"};

template <class... Arguments>
std::string chars_of(Arguments... arguments) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), arguments...).ptr};
}

bool is_float32(double value) {
  return !std::isfinite(value) ||
         (std::abs(value) <= std::numeric_limits<float>::max() && static_cast<float>(value) == value);
}

/// Gives the fewest digits that read back as the same value: as the same float32, if the whole tile consists of those.
class Speller {
 public:
  explicit Speller(const Tile& tile) : operand_(tile.operand) {
    const auto is_narrow = [](u64 bits) { return is_float32(std::bit_cast<double>(bits)); };
    is_narrow_ = std::ranges::all_of(tile.bits, is_narrow) &&
                 std::ranges::all_of(tile.conflicts, [&](const Conflict& each) { return is_narrow(each.bits[1]); });
  }

  std::string operator()(u64 bits) const {
    if (operand_.type == Type::float64) return real(std::bit_cast<double>(bits));
    if (operand_.is_hex) return "0x" + chars_of(bits, 16);
    const bool is_signed = operand_.type == Type::int32 || operand_.type == Type::int64;
    return is_signed ? chars_of(static_cast<std::int64_t>(bits)) : chars_of(bits);
  }

 private:
  std::string real(double value) const {
    if (std::isnan(value)) return "nan";
    if (std::isinf(value)) return chars_of(value);
    if (operand_.is_hex)
      return (std::signbit(value) ? "-0x" : "0x") + chars_of(std::abs(value), std::chars_format::hex);
    const std::string text = is_narrow_ ? chars_of(static_cast<float>(value)) : chars_of(value);
    return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
  }

  const Operand& operand_;
  bool is_narrow_ = false;
};

std::string joined(std::span<const u32> numbers, std::string_view joint) {
  std::string text;
  for (const u32 number : numbers) text.append(text.empty() ? "" : joint).append(std::to_string(number));
  return text;
}

std::string place_of(const Tile& tile, std::size_t element) { return "[" + joined(tile.index_of(element), ", ") + "]"; }

/// ", 3 NaN (first at [0, 7])", or nothing.
template <class Matches>
std::string tally(const Tile& tile, const std::string& noun, Matches matches) {
  std::size_t count = 0;
  std::size_t first = 0;
  for (std::size_t element = 0; element < tile.states.size(); ++element) {
    if (matches(tile.states[element], std::bit_cast<double>(tile.bits[element])) && count++ == 0) first = element;
  }
  if (count == 0) return "";
  const std::string text = ", " + std::to_string(count) + " " + noun;
  return tile.shape.empty() ? text : text + (count == 1 ? " (at " : " (first at ") + place_of(tile, first) + ")";
}

class Drawing {
 public:
  Drawing(const Tile& tile, bool in_full)
      : tile_(tile), spell_(tile), is_shortened_(!in_full && tile.states.size() > kMaxUnshortened) {}

  std::string text() {
    // The first round only finds the widest element.
    add(0, 0);
    text_.clear();
    line_start_ = 0;
    add(0, 0);
    return text_ + '\n';
  }

 private:
  void add_element(std::size_t element) {
    const State state = tile_.states[element];
    const std::string word =
        state == State::known ? spell_(tile_.bits[element]) : std::string(2, state == State::missing ? '-' : '?');
    width_ = std::max(width_, word.size());
    text_.append(width_ - word.size(), ' ').append(word);
  }

  void separate(std::size_t axis) {
    const std::size_t rank = tile_.shape.size();
    const std::size_t inner_axes = rank - 1 - axis;
    text_ += ',';
    if (inner_axes == 0 && text_.size() - line_start_ + 1 + width_ + rank <= kColumns) {
      text_ += ' ';
      return;
    }
    text_.append(inner_axes > 1 ? 2 : 1, '\n');
    line_start_ = text_.size();
    text_.append(axis + 1, ' ');
  }

  /// `outer` numbers the lists of this axis.
  void add(std::size_t axis, std::size_t outer) {  // NOLINT(misc-no-recursion)
    if (axis == tile_.shape.size()) return add_element(outer);
    const u32 extent = tile_.shape[axis];
    text_ += '[';
    for (u32 at = 0; at < extent; ++at) {
      if (at != 0) separate(axis);
      if (is_shortened_ && at == kEdge && extent > 2 * kEdge) {
        text_ += "...";
        separate(axis);
        at = extent - kEdge;
      }
      add(axis + 1, (outer * extent) + at);
    }
    text_ += ']';
  }

  const Tile& tile_;
  Speller spell_;
  bool is_shortened_;
  std::size_t width_ = 0;
  std::size_t line_start_ = 0;
  std::string text_;
};

}  // namespace

std::string heading(const Tile& tile) {
  const Operand& operand = tile.operand;
  std::string text = "launch " + std::to_string(tile.launch) + ", program (" + joined(tile.program, ", ") + "), " +
                     streams::quoted(operand.label);
  if (operand.number) text += " operand " + std::to_string(*operand.number);
  if (tile.prints > 1) text += ", print " + std::to_string(tile.print) + " of " + std::to_string(tile.prints);
  text += ": " + (tile.shape.empty() ? "scalar" : joined(tile.shape, "x")) + " ";
  text += kTypeNames.at(static_cast<std::size_t>(operand.type));
  if (operand.type == Type::float64) {
    text += tally(tile, "NaN", [](State state, double value) { return state == State::known && std::isnan(value); });
    text += tally(tile, "Inf", [](State state, double value) { return state == State::known && std::isinf(value); });
  }
  text += tally(tile, "missing", [](State state, double /*value*/) { return state == State::missing; });
  text += tally(tile, "conflicting", [](State state, double /*value*/) { return state == State::conflicting; });
  text += '\n';

  const Speller spell(tile);
  for (const auto& [element, bits] : tile.conflicts) {
    text += "! " + place_of(tile, element) + " was printed as " + spell(bits[0]) + " and as " + spell(bits[1]) + '\n';
  }
  if (tile.follows_gap) text += "! after a gap: its lines are not proven to be of one print, or to be this print\n";
  if (tile.may_be_larger) text += "! the launch's lines are incomplete, so the true shape is this or larger\n";
  return text;
}

std::string draw(const Tile& tile, bool in_full) { return Drawing(tile, in_full).text(); }

}  // namespace perdix::tiles
