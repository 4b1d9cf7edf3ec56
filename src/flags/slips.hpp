// What people meant to type.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "flags/flags.hpp"

namespace perdix::flags {

/// The word that `typed` is a misspelling or the start of.
std::optional<std::string> meant_word(std::string_view typed, const std::vector<std::string_view>& words);

/// With `-5` and `-5f` spelt out, if one of the flags takes a bare number.
std::vector<std::string> with_numbers_named(const std::vector<std::string>& arguments,
                                            const std::deque<Flag>& declared);

}  // namespace perdix::flags
