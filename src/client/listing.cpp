#include "client/listing.hpp"

#include <algorithm>
#include <iterator>
#include <map>

#include "client/reader.hpp"
#include "history/departures.hpp"
#include "os/clock.hpp"

namespace perdix::client {
namespace {

using streams::Info;

struct TimeKeeper final : Consumer {
  void add(std::size_t stream, const Info& info) override { put(keys, stream, info.key); }
  void record(std::size_t stream, const records::Record& record) override { times[keys[stream]] = record.time; }

  std::vector<streams::Key> keys;
  std::map<streams::Key, detail::u64> times;
};

}  // namespace

QuietTimes read_quiet_times(const std::vector<Info>& streams, const Location& location) {
  // Where a checkpoint came last, only the last record can tell.
  std::vector<Info> unknown;
  std::ranges::copy_if(streams, std::back_inserter(unknown), [](const Info& info) {
    return !info.ending && info.definition.job == streams::Job::terminal && info.stored.bytes > 0 && info.checkpoint &&
           info.checkpoint->at == info.stored.bytes;
  });
  TimeKeeper keeper;
  if (!unknown.empty()) {
    protocol::Read request = read_of(unknown);
    request.last_bytes = 1;
    Reader reader(request, location);
    reader.decode_into(keeper);
    reader.read_all();
  }
  const detail::u64 now = os::wall_time();
  QuietTimes times;
  for (const Info& info : streams) {
    if (const auto since = quiet_since(info, keeper.times[info.key])) times[info.key] = now - std::min(now, *since);
  }
  return times;
}

std::vector<Forgotten> find_forgotten(const Patterns& patterns, const Location& location) {
  std::vector<Forgotten> all;
  for (const Host& host : location.hosts()) {
    std::vector<streams::Pattern> parsed = streams::parse_patterns(host.local(patterns));
    std::erase_if(parsed, [](const streams::Pattern& pattern) { return pattern.picks_one_run(); });
    const history::Tally tally = history::read_departures(host.history).expired(parsed);
    if (tally.streams == 0) continue;
    all.push_back({(host.prefix.empty() ? "" : host.prefix + ": ") + (tally.is_exact ? "" : "up to ") +
                       streams::counted(tally.streams, "older stream") +
                       " no longer listed: " + streams::counted(tally.stored.records, "record") + " (" +
                       streams::counted(tally.stored.bytes, "byte") + ") expired",
                   tally.is_exact ? std::optional(tally.stored) : std::nullopt});
  }
  return all;
}

}  // namespace perdix::client
