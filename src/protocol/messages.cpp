#include "protocol/messages.hpp"

#include "streams/payload.hpp"

namespace perdix::protocol {

NLOHMANN_JSON_SERIALIZE_ENUM(Follow,
                             {{Follow::no, "no"}, {Follow::until_ended, "until_ended"}, {Follow::forever, "forever"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Failure, message)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Produce, producer, pid, program)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(OfferPipe, stream)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(List, patterns, every_run, max_ended, exact)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Describe, key)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Bookmark, key, position)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Resume, since, bookmarks)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Read, patterns, single, may_be_empty, max_ended, follow, last_bytes, resume, screens,
                                   max_behind, first_byte, states_only, exact, producer)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Retired, since, keys)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Begin, time)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Metric, name, help, label, samples)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Status, pid, version, socket, history, started, producers, clients, live_streams,
                                   streams, history_bytes, stored, dropped, failed_writes, refused_peers, metrics)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Stop, force)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Update, info)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LookAt, key)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RestoreFiles, producer)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Remove, patterns)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Imported, failure)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Resize, columns, rows)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Send, keys, enter, is_typed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Signal, number, escalates, is_passed_on)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Focus, has_focus)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Colours, colours)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WantsFocus, on)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(AskColours, names)

void encode(const Message& message, std::string& out) {
  std::visit([&](const auto& each) { streams::append_message(kProtocolVersion, message.index(), each, out); }, message);
}

Message decode(const Envelope& envelope, std::string_view payload) {
  return streams::parse_alternative<Message>(envelope.type, payload);
}

}  // namespace perdix::protocol
