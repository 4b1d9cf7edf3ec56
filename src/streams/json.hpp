// The JSON forms of stream.hpp. History stores Definition and Ending in these forms.
#pragma once

#include <nlohmann/json.hpp>

#include "streams/stream.hpp"

template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(nlohmann::json& json, const std::optional<T>& value) {
    json = value ? nlohmann::json(*value) : nlohmann::json();
  }
  static void from_json(const nlohmann::json& json, std::optional<T>& value) {
    value = json.is_null() ? std::nullopt : std::optional(json.get<T>());
  }
};

namespace perdix::detail {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Count, records, bytes)
}

namespace perdix::streams {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Key, producer, stream)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Definition, name, run, labels, opened)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Ending, lost, reason)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Info, key, definition, superseded, stored, dropped, updated, ending)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Position, chunk, before)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Gap, reason, missing)

/// Unlike `dump`, this does not throw on text that is not UTF-8.
template <class Json>
std::string to_text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace perdix::streams
