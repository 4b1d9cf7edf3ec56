#include <algorithm>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <ostream>
#include <perdix/device/memory.hpp>
#include <string>
#include <vector>

namespace perdix::detail {
namespace {

using Bytes = std::span<const unsigned char>;

std::string hexadecimal(Bytes element) {
  constexpr char kDigits[] = "0123456789abcdef";
  std::string text = "<";
  for (const unsigned char byte : element) text += {kDigits[byte / 16], kDigits[byte % 16]};
  return text + ">";
}

/// Reads the element as the first of these types that has its size.
template <typename Number, typename... Others>
std::string decimal(Bytes element) {
  if (element.size() == sizeof(Number)) {
    Number value;
    std::memcpy(&value, element.data(), sizeof value);
    char text[32];
    return {text, std::to_chars(text, text + sizeof text, value).ptr};
  }
  if constexpr (sizeof...(Others) > 0) {
    return decimal<Others...>(element);
  } else {
    return hexadecimal(element);
  }
}

std::string describe(Bytes element, Notation notation) {
  switch (notation) {
    case Notation::Signed: return decimal<std::int8_t, std::int16_t, std::int32_t, std::int64_t>(element);
    case Notation::Unsigned: return decimal<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>(element);
    case Notation::Floating: return decimal<float, double>(element);
    case Notation::Hexadecimal: break;
  }
  return hexadecimal(element);
}

}  // namespace

void print_region(std::ostream& out, const Region& region, Notation notation, std::size_t limit) {
  const Region shown{region.data, std::min(region.count, limit), region.element_size, region.device};
  std::vector<unsigned char> bytes(shown.bytes());
  copy_region({bytes.data(), shown.count, shown.element_size, kNoDevice}, shown, std::nullopt);

  std::string line = std::to_string(region.count) + (region.count == 1 ? " element" : " elements");
  if (region.device != kNoDevice) line += " on GPU " + std::to_string(region.device);
  line += ": [";
  for (std::size_t index = 0; index < shown.count; ++index) {
    line += describe(Bytes(bytes).subspan(index * shown.element_size, shown.element_size), notation);
    if (index + 1 < region.count) line += ", ";
  }
  out << line << (shown.count < region.count ? "...]\n" : "]\n");
}

}  // namespace perdix::detail
