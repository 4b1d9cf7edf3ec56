#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace perdix::tokens {

/// SentencePiece's rules of normalization, which a tokenizer.json holds as the normalizer 'Precompiled':
///
///   the trie's size in bytes (32 bits) | a double-array trie of 32-bit units | replacements, each ending in a 0
class CharacterMap {
 public:
  /// Both throw an Error if the map is malformed.
  explicit CharacterMap(std::string_view base64);
  std::string apply(std::string_view text) const;

 private:
  std::uint32_t unit(std::size_t index) const;
  /// The replacement for the shortest rule that `text` starts with.
  std::optional<std::string_view> find(std::string_view text) const;

  std::string trie_;
  std::string replacements_;
};

}  // namespace perdix::tokens
