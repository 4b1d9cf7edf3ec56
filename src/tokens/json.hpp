// Reading the JSON of a tokenizer. Every failure is an Error that names the cause.
#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace perdix::tokens {

using Json = nlohmann::json;

/// Leaves out the model's merges, which are most of a large file and play no part in decoding.
Json parse_tokenizer(std::string_view contents);

/// Null if `object` has no such member, or is no object.
const Json& member(const Json& object, const char* name);

// A member that has to be there, and of that type. `owner` is what an error calls the object.
const std::string& string_member(const Json& object, const char* name, std::string_view owner);
std::uint64_t count_member(const Json& object, const char* name, std::string_view owner);
/// `otherwise` if it is not there.
bool flag_member(const Json& object, const char* name, std::string_view owner, bool otherwise);

/// The steps of a decoder or normalizer, with every Sequence replaced by its member `list`. None for null.
std::vector<const Json*> steps_of(const Json& part, const char* list, std::string_view owner);

/// In quotes, short and on one line, for an error.
std::string cited(std::string_view text);

}  // namespace perdix::tokens
