// A message's payload, on a socket or in a parcel: JSON, except for frames and typed bytes, which go as they are.
// Parcels are stored, so an Event's payload must stay readable.
#pragma once

#include <perdix/error.hpp>

#include "os/bytes.hpp"
#include "streams/json.hpp"

namespace perdix::streams {

/// An Event's payload is this, and then its frames, or whatever else it has in JSON.
struct EventHeader {
  detail::u64 producer;
  detail::u32 stream;
  detail::u32 kind;  // The index in Event::what.
  Position at;
  Position next;
  detail::u64 time;
};

template <class T>
concept Raw = std::is_same_v<decltype(T::bytes), std::string_view>;

/// Its bytes follow a plain struct.
template <class T>
concept Placed = Raw<T> && std::has_unique_object_representations_v<decltype(T::place)>;

template <class T>
void append_payload(const T& message, std::string& out) {
  if constexpr (Placed<T>) out += os::bytes_of(message.place);
  if constexpr (Raw<T>) {
    out += message.bytes;
  } else if constexpr (!std::is_empty_v<T>) {
    out += to_text(nlohmann::json(message));
  }
}

inline void append_payload(const Event& event, std::string& out) {
  const auto kind = static_cast<detail::u32>(event.what.index());
  out += os::bytes_of(EventHeader{event.key.producer, event.key.stream, kind, event.at, event.next, event.time});
  std::visit([&](const auto& what) { append_payload(what, out); }, event.what);
}

template <class T>
void append_message(detail::u16 version, detail::u16 type, const T& message, std::string& out) {
  const std::size_t start = out.size();
  out.append(sizeof(Envelope), '\0');
  append_payload(message, out);
  const Envelope envelope{static_cast<u32>(out.size() - start - sizeof(Envelope)), version, type};
  std::memcpy(&out[start], &envelope, sizeof envelope);
}

/// The parser would take a hundred bytes of memory for each bracket.
inline void check_nesting(std::string_view payload) {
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
  } else if constexpr (Placed<T>) {
    if (payload.size() < sizeof(T::place)) throw Error("a message is shorter than its header");
    return {os::load<decltype(T::place)>(payload), payload.substr(sizeof(T::place))};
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
    try {
      return from_text<T>(payload);
    } catch (const nlohmann::json::exception& error) {
      throw Error("a message is malformed (JSON error " + std::to_string(error.id) + ")");
    }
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

}  // namespace perdix::streams
