#include "tiles/npy.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "os/bytes.hpp"

namespace perdix::tiles {
namespace {

using namespace std::string_view_literals;

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagicAndVersion = "\x93NUMPY\x01\x00"sv;
constexpr std::size_t kHeaderAlignment = 64;
constexpr std::array kDescriptions{"'<f8'", "'<i4'", "'<u4'", "'<i8'", "'<u8'"};
constexpr std::size_t kMaxLabelInName = 64;

std::string header_of(const Tile& tile, bool is_complete) {
  std::string type = kDescriptions.at(static_cast<std::size_t>(tile.operand.type));
  if (!is_complete) type = "[('value', " + type + "), ('missing', '|b1'), ('conflicting', '|b1')]";
  std::string text = "{'descr': " + type + ", 'fortran_order': False, 'shape': (";
  for (const u32 extent : tile.shape) text += std::to_string(extent) + ",";
  text += ")}";
  const std::size_t before = kMagicAndVersion.size() + sizeof(detail::u16);
  text.resize(detail::round_up(before + text.size() + 1, kHeaderAlignment) - before - 1, ' ');
  text += '\n';
  const auto size = static_cast<detail::u16>(text.size());
  return std::string(kMagicAndVersion).append(os::bytes_of(size)).append(text);
}

bool is_capital(char letter) { return letter >= 'A' && letter <= 'Z'; }

std::string safe_name(const std::string& label) {
  const auto is_unsafe = [](char c) { return !is_capital(c) && (c < 'a' || c > 'z') && (c < '0' || c > '9'); };
  std::string name = label.empty() ? "_" : label.substr(0, kMaxLabelInName);
  std::ranges::replace_if(name, is_unsafe, '_');
  return name;
}

}  // namespace

std::string npy_of(const Tile& tile) {
  const Type type = tile.operand.type;
  const std::size_t bytes = type == Type::int32 || type == Type::uint32 ? 4 : 8;
  const u64 no_value = type == Type::float64 ? std::bit_cast<u64>(std::numeric_limits<double>::quiet_NaN()) : 0;
  const bool is_complete = tile.is_complete();
  std::string file = header_of(tile, is_complete);
  for (std::size_t element = 0; element < tile.states.size(); ++element) {
    const State state = tile.states[element];
    file += os::bytes_of(state == State::known ? tile.bits[element] : no_value).substr(0, bytes);
    if (!is_complete)
      file += {static_cast<char>(state != State::known), static_cast<char>(state == State::conflicting)};
  }
  return file;
}

std::string FileNames::next(const Tile& tile) {
  std::string name = safe_name(tile.operand.label);
  std::string rest = tile.operand.number ? ".operand" + std::to_string(*tile.operand.number) : "";
  rest += ".launch" + std::to_string(tile.launch) + ".pid" + std::to_string(tile.program[0]) + "-" +
          std::to_string(tile.program[1]) + "-" + std::to_string(tile.program[2]) + ".print" +
          std::to_string(tile.print);
  std::string key = name + rest;
  for (char& letter : key) letter = is_capital(letter) ? static_cast<char>(letter - 'A' + 'a') : letter;
  // No safe name has a hyphen of its own.
  if (const std::size_t use = ++uses_[key]; use > 1) name += "-" + std::to_string(use);
  return name + rest + (tile.follows_gap || tile.may_be_larger ? ".unproven.npy" : ".npy");
}

bool FileNames::is_one(std::string_view name) {
  return name.ends_with(".npy") && name.find(".print", name.find(".pid", name.find(".launch"))) != std::string::npos;
}

}  // namespace perdix::tiles
