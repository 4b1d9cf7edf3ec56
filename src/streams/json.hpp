// The JSON forms of stream.hpp. History stores Definition, Ending and Checkpoint in these forms.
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
NLOHMANN_JSON_SERIALIZE_ENUM(Job, {{Job::none, nullptr}, {Job::terminal, "terminal"}, {Job::pipes, "pipes"}})

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Provenance, host, opened)

// Only a job's stream has `job`, `exit` and `killed`.
inline void to_json(nlohmann::json& json, const Definition& from) {
  json = {{"name", from.name}, {"run", from.run}, {"labels", from.labels}, {"opened", from.opened}};
  if (from.job != Job::none) json["job"] = from.job;
  if (from.imported) json["imported"] = *from.imported;
}

inline void from_json(const nlohmann::json& json, Definition& to) {
  json.at("name").get_to(to.name);
  json.at("run").get_to(to.run);
  json.at("labels").get_to(to.labels);
  json.at("opened").get_to(to.opened);
  to.job = json.value("job", Job::none);
  if (json.contains("imported")) json.at("imported").get_to(to.imported);
}

inline void to_json(nlohmann::json& json, const Ending& from) {
  json = {{"lost", from.lost}, {"reason", from.reason}};
  if (from.exit) json["exit"] = *from.exit;
  if (from.killed) json["killed"] = true;
}

inline void from_json(const nlohmann::json& json, Ending& to) {
  json.at("lost").get_to(to.lost);
  json.at("reason").get_to(to.reason);
  if (json.contains("exit")) to.exit = json.at("exit").get<int>();
  to.killed = json.value("killed", false);
}

// The decoder's state may end in the middle of a character, so it goes as numbers.
inline void to_json(nlohmann::json& json, const Tokens& from) {
  json = {{"vocabulary", from.vocabulary},
          {"end_tokens", from.decoding.end_tokens},
          {"stop", from.decoding.stop},
          {"skip_special", from.decoding.skip_special},
          {"state", std::vector<unsigned char>(from.state.begin(), from.state.end())},
          {"began", from.began},
          {"first", from.first},
          {"last", from.last},
          {"others", from.others}};
  if (!from.finish.empty()) json["finish"] = from.finish;
}

inline void from_json(const nlohmann::json& json, Tokens& to) {
  json.at("vocabulary").get_to(to.vocabulary);
  json.at("end_tokens").get_to(to.decoding.end_tokens);
  json.at("stop").get_to(to.decoding.stop);
  json.at("skip_special").get_to(to.decoding.skip_special);
  const auto state = json.at("state").get<std::vector<unsigned char>>();
  to.state.assign(state.begin(), state.end());
  json.at("began").get_to(to.began);
  json.at("first").get_to(to.first);
  json.at("last").get_to(to.last);
  json.at("others").get_to(to.others);
  to.finish = json.value("finish", "");
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FirstAlarm, time, step, text)

inline void to_json(nlohmann::json& json, const Checkpoint& from) {
  if (from.tokens) {
    json = {{"at", from.at}, {"tokens", *from.tokens}};
    return;
  }
  json = {{"at", from.at},         {"columns", from.columns}, {"rows", from.rows},   {"modes", from.modes},
          {"origin", from.origin}, {"sent", from.sent},       {"calls", from.calls}, {"call", from.call}};
  if (from.exit) json["exit"] = *from.exit;
  if (from.killed) json["killed"] = true;
  if (from.first_alarm) json["first_alarm"] = *from.first_alarm;
}

inline void from_json(const nlohmann::json& json, Checkpoint& to) {
  json.at("at").get_to(to.at);
  if (json.contains("tokens")) {
    json.at("tokens").get_to(to.tokens);
    return;
  }
  json.at("columns").get_to(to.columns);
  json.at("rows").get_to(to.rows);
  json.at("modes").get_to(to.modes);
  json.at("origin").get_to(to.origin);
  json.at("sent").get_to(to.sent);
  json.at("calls").get_to(to.calls);
  json.at("call").get_to(to.call);
  if (json.contains("exit")) to.exit = json.at("exit").get<int>();
  to.killed = json.value("killed", false);
  if (json.contains("first_alarm")) json.at("first_alarm").get_to(to.first_alarm);
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Info, key, definition, superseded, stored, dropped, updated, ending, checkpoint,
                                   attention, removed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Position, chunk, before)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Gap, reason, missing, is_counted)

/// Throws nlohmann::json::exception. Only a metric's `samples` hold fractions. nlohmann would cast any other to the
/// integer that is wanted, which for 1e99 is undefined, so those are made into values that no field takes.
template <class T>
T from_text(std::string_view text) {
  nlohmann::json json = nlohmann::json::parse(text);
  for (std::vector<nlohmann::json*> left{&json}; !left.empty();) {
    nlohmann::json& value = *left.back();
    left.pop_back();
    if (value.is_number_float()) value = nlohmann::json::binary({});
    for (auto part = value.begin(); value.is_structured() && part != value.end(); ++part) {
      if (value.is_array() || part.key() != "samples") left.push_back(&*part);
    }
  }
  return json.get<T>();
}

/// Unlike `dump`, this does not throw on text that is not UTF-8.
template <class Json>
std::string to_text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace perdix::streams
