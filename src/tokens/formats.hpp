// The files that `compile` reads. Each takes UTF-8, gives a table's bytes, and throws an Error that names the cause.
#pragma once

#include <string>
#include <string_view>

namespace perdix::tokens {

std::string compile_tokenizer_json(std::string_view contents);

/// Whether its first line is a token in base64 and a rank.
bool starts_as_tiktoken(std::string_view contents);
std::string compile_tiktoken(std::string_view contents);

}  // namespace perdix::tokens
