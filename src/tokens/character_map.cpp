#include "tokens/character_map.hpp"

#include <utf8proc.h>

#include <perdix/error.hpp>

#include "os/bytes.hpp"
#include "tokens/strings.hpp"
#include "utf8/utf8.hpp"

namespace perdix::tokens {
namespace {

void require_of_map(bool holds) {
  if (!holds) throw Error("the normalizer 'Precompiled' has a damaged 'precompiled_charsmap'");
}

std::string_view take_grapheme(std::string_view& text) {
  const std::string_view whole = text;
  utf8proc_int32_t state = 0;
  auto last = static_cast<utf8proc_int32_t>(text::take_character(text));
  for (std::string_view rest = text; !rest.empty(); text = rest) {
    const auto next = static_cast<utf8proc_int32_t>(text::take_character(rest));
    if (utf8proc_grapheme_break_stateful(last, next, &state)) break;
    last = next;
  }
  return whole.substr(0, whole.size() - text.size());
}

}  // namespace

CharacterMap::CharacterMap(std::string_view base64) {
  const std::string bytes = from_base64(base64).value_or("");
  require_of_map(bytes.size() >= 4);
  const std::size_t trie_size = os::load<std::uint32_t>(bytes);
  require_of_map(trie_size <= bytes.size() - 4);
  trie_ = bytes.substr(4, trie_size);
  replacements_ = bytes.substr(4 + trie_size);
  require_of_map(text::is_utf8(replacements_));
}

// The `tokenizers` library looks up a short grapheme as a whole, and failing that each of its characters.
std::string CharacterMap::apply(std::string_view text) const {
  std::string result;
  const auto append = [&](std::string_view piece) { check_growth(result += piece); };
  while (!text.empty()) {
    std::string_view grapheme = take_grapheme(text);
    const std::optional<std::string_view> whole = grapheme.size() < 6 ? find(grapheme) : std::nullopt;
    if (whole) append(*whole);
    while (!whole && !grapheme.empty()) {
      const std::string_view character = grapheme.substr(0, text::first_character(grapheme).size);
      append(find(character).value_or(character));
      grapheme.remove_prefix(character.size());
    }
  }
  return result;
}

std::uint32_t CharacterMap::unit(std::size_t index) const {
  require_of_map(index < trie_.size() / 4);
  return os::load<std::uint32_t>(std::string_view(trie_).substr(index * 4));
}

std::optional<std::string_view> CharacterMap::find(std::string_view text) const {
  // A unit has its byte in bits 0 to 7, and the way to its children from bit 10, times 256 if bit 9 is set. Bit 8 says
  // that a rule ends here. The child for the byte 0 then has bit 31 set, and below it where the replacement is.
  constexpr std::uint32_t kIsValue = 1U << 31U;
  const auto way = [](std::uint32_t bits) { return (bits >> 10U) << ((bits & 0x200U) != 0 ? 8U : 0U); };
  std::uint32_t children = way(unit(0));
  for (const unsigned char byte : text) {
    const std::uint32_t child = unit(children ^ byte);
    if (byte == 0 || (child & (kIsValue | 0xFFU)) != byte) break;
    children ^= byte ^ way(child);
    if ((child & 0x100U) == 0) continue;
    const std::size_t start = unit(children) & ~kIsValue;
    require_of_map(start < replacements_.size() && !text::is_continuation(replacements_[start]));
    return &replacements_[start];
  }
  return std::nullopt;
}

}  // namespace perdix::tokens
