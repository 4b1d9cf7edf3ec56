#include <perdix/reader.hpp>

#include "client/listing.hpp"
#include "client/reader.hpp"

namespace perdix {
namespace {

StreamInfo public_form_of(const streams::Info& info, const client::QuietTimes& quiet) {
  const streams::Definition& definition = info.definition;
  StreamInfo stream{.name = definition.name,
                    .run = definition.run,
                    .state = std::string(info.state()),
                    .reason = info.ending ? info.ending->reason : "",
                    .exit = info.exit(),
                    .killed = info.was_killed(),
                    .records = info.stored.records,
                    .bytes = info.stored.bytes,
                    .dropped = info.dropped.records,
                    .attention = info.attention,
                    .labels = definition.labels,
                    .host = definition.imported ? definition.imported->host : "",
                    .opened = WallTime(std::chrono::nanoseconds(definition.first_opened())),
                    .updated = WallTime(std::chrono::nanoseconds(info.updated))};
  if (info.silent_since) stream.silent_since = WallTime(std::chrono::nanoseconds(*info.silent_since));
  if (quiet.contains(info.key)) stream.quiet = static_cast<double>(quiet.at(info.key)) / 1e9;
  if (const std::optional<streams::TokenPace> pace = token_pace(info)) {
    stream.tokens = pace->count;
    stream.tokens_per_second = pace->per_second;
    stream.time_to_first_token = pace->seconds_to_first;
  }
  return stream;
}

}  // namespace

std::vector<StreamInfo> list_streams(std::vector<std::string> patterns, const std::vector<std::string>& hosts) {
  const client::Location location(hosts);
  client::Reader reader({.patterns = std::move(patterns), .may_be_empty = true, .states_only = true}, location);
  std::vector<streams::Info> found;
  while (const std::optional<protocol::Message> message = reader.next(os::Clock::now() + protocol::kAnswerTime)) {
    if (const auto* info = std::get_if<streams::Info>(&*message)) found.push_back(*info);
  }
  if (!reader.is_done()) throw protocol::NoAnswer();
  const client::QuietTimes quiet = client::read_quiet_times(found, location);
  std::vector<StreamInfo> all;
  all.reserve(found.size());
  for (const streams::Info& info : found) all.push_back(public_form_of(info, quiet));
  return all;
}

}  // namespace perdix
