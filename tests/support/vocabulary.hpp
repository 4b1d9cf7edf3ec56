#pragma once

#include <perdix/tokens.hpp>

#include <array>
#include <cstdio>
#include <string>

namespace perdix::test {

/// Ids below 256 are those bytes, and the next is the special token `<eos>`.
constexpr std::uint32_t kEndToken = 256;

inline Vocabulary byte_vocabulary() {
  std::string entries;
  // ByteLevel's alphabet: a byte stands for itself if it is printable, and the others are numbered from U+0100.
  for (unsigned byte = 0, others = 0; byte < 256; ++byte) {
    const bool is_printable = (byte > ' ' && byte <= '~') || (byte > 0xa0 && byte != 0xad);
    std::array<char, 24> entry{};
    std::snprintf(entry.data(), entry.size(), R"("\u%04x":%u,)", is_printable ? byte : 256 + others++, byte);
    entries += entry.data();
  }
  entries.pop_back();
  return Vocabulary::from_text(R"({"added_tokens": [{"id": 256, "content": "<eos>", "special": true}],
    "decoder": {"type": "ByteLevel"}, "model": {"type": "BPE", "merges": [], "vocab": {)" +
                               entries + "}}}");
}

}  // namespace perdix::test
