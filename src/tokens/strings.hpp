// The ways in which vocabularies spell bytes, and edit them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace perdix::tokens {

std::optional<std::string> from_base64(std::string_view digits);

/// GPT-2's alphabet, which has a visible character for each byte.
std::string to_byte_alphabet(std::string_view bytes);
/// Nothing if any character is from outside it.
std::optional<std::string> from_byte_alphabet(std::string_view text);

/// Throws an Error if edits have made a token far longer than a table allows, before they can fill the memory.
void check_growth(std::string_view token);

/// `pattern` is not empty. Throws as `check_growth` does.
void replace_all(std::string& token, std::string_view pattern, std::string_view content);

}  // namespace perdix::tokens
