// A cubin's `.nv.info` sections tell the driver what its functions need. Each is a list of attributes: a byte for the
// form, a byte for the name, and two bytes that hold the value or, in the long form, the size of the words that follow.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <vector>

#include "modules/cubin.hpp"

namespace perdix::modules {

constexpr std::uint32_t kInfoSection = SHT_LOPROC;

enum class Attribute : std::uint8_t {
  // In a function's own section.
  reads_block_z = 0x04,  // No value.
  imports = 0x0f,        // Symbols.
  // In the module's section. Each has a symbol, and a number for it.
  frame_bytes = 0x11,
  stack_bytes = 0x12,  // Of a kernel and all that it calls, or kUnknownStack.
  registers = 0x2f,
};

constexpr std::uint32_t kUnknownStack = ~std::uint32_t{0};

/// Where the words of an attribute lie in its section.
struct Words {
  std::size_t at;
  std::size_t bytes;
};

/// These two throw Unsupported.
std::vector<Words> find_attributes(const Section& info, Attribute name);
/// Where the number for each symbol lies.
std::map<std::uint32_t, std::size_t> numbers_by_symbol(const Section& info, Attribute name);

void add_attribute(Section& info, Attribute name, std::initializer_list<std::uint32_t> words);

}  // namespace perdix::modules
