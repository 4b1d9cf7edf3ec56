#include "protocol/messages.hpp"

#include <perdix/error.hpp>

#include <cstring>

#include "os/bytes.hpp"
#include "streams/json.hpp"

namespace perdix::protocol {

using nlohmann::json;
using streams::Event;

NLOHMANN_JSON_SERIALIZE_ENUM(Follow,
                             {{Follow::no, "no"}, {Follow::until_ended, "until_ended"}, {Follow::forever, "forever"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Failure, message)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Produce, producer, pid, program)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(List, patterns, every_run, max_ended, exact)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Describe, key)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Bookmark, key, position)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Resume, since, bookmarks)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Read, patterns, single, may_be_empty, max_ended, follow, last_bytes,
                                                resume, screens, max_behind, first_byte, states_only, exact, retires)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Retired, since, keys)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Begin, time)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Metric, name, help, label, samples)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Status, pid, version, socket, history, started, producers, clients,
                                                live_streams, streams, history_bytes, stored, dropped, failed_writes,
                                                refused_peers, metrics)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Stop, force)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Update, info)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LookAt, key)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Remove, patterns)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Imported, failure)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Preface, host, key, definition)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Resize, columns, rows)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Send, keys, enter)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Signal, number)

namespace {

/// An Event's payload is this, and then its frames, or whatever else it has in JSON.
struct EventHeader {
  u64 producer;
  u32 stream;
  u32 kind;  // The index in Event::what.
  streams::Position at;
  streams::Position next;
  u64 time;
};

template <class T>
concept Raw = std::is_same_v<decltype(T::bytes), std::string_view>;

template <class T>
void append_payload(const T& message, std::string& out) {
  if constexpr (Raw<T>) {
    out += message.bytes;
  } else if constexpr (!std::is_empty_v<T>) {
    out += streams::to_text(json(message));
  }
}

void append_payload(const Event& event, std::string& out) {
  const auto kind = static_cast<u32>(event.what.index());
  out += os::bytes_of(EventHeader{event.key.producer, event.key.stream, kind, event.at, event.next, event.time});
  std::visit([&](const auto& what) { append_payload(what, out); }, event.what);
}

/// The parser would take a hundred bytes of memory for each bracket.
void check_nesting(std::string_view payload) {
  constexpr int kDeepest = 16;
  int depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < payload.size(); ++at) {
    const char c = payload[at];
    if (c == '\\') ++at;
    if (c == '"') in_string = !in_string;
    if (in_string) continue;
    if (c == ']' || c == '}') --depth;
    if ((c == '[' || c == '{') && ++depth > kDeepest) throw Error("a message is nested too deeply");
  }
}

template <class Variant, std::size_t Index = 0>
Variant parse_alternative(std::size_t index, std::string_view payload);

template <class T>
T parse_payload(std::string_view payload) {
  if constexpr (std::is_empty_v<T>) {
    return {};
  } else if constexpr (Raw<T>) {
    return {payload};
  } else if constexpr (std::is_same_v<T, Event>) {
    if (payload.size() < sizeof(EventHeader)) throw Error("an event is shorter than its header");
    const auto header = os::load<EventHeader>(payload);
    return {{header.producer, header.stream},
            header.at,
            header.next,
            header.time,
            parse_alternative<decltype(Event::what)>(header.kind, payload.substr(sizeof header))};
  } else {
    check_nesting(payload);
    return streams::from_text<T>(payload);
  }
}

template <class Variant, std::size_t Index>
Variant parse_alternative(std::size_t index, std::string_view payload) {
  if constexpr (Index == std::variant_size_v<Variant>) {
    throw Error("a message is of the unknown kind " + std::to_string(index));
  } else {
    if (index != Index) return parse_alternative<Variant, Index + 1>(index, payload);
    return parse_payload<std::variant_alternative_t<Index, Variant>>(payload);
  }
}

}  // namespace

void encode(const Message& message, std::string& out) {
  const std::size_t start = out.size();
  out.append(sizeof(Envelope), '\0');
  std::visit([&](const auto& each) { append_payload(each, out); }, message);
  const Envelope envelope{static_cast<u32>(out.size() - start - sizeof(Envelope)), kProtocolVersion,
                          static_cast<detail::u16>(message.index())};
  std::memcpy(&out[start], &envelope, sizeof envelope);
}

Message decode(const Envelope& envelope, std::string_view payload) {
  try {
    return parse_alternative<Message>(envelope.type, payload);
  } catch (const json::exception& error) {
    throw Error("a message is malformed (JSON error " + std::to_string(error.id) + ")");
  }
}

}  // namespace perdix::protocol
