#include "daemon/server/metrics.hpp"

namespace perdix::daemon {
namespace {

/// Its texts are all the program's own, which is why it takes no std::string.
class MetricList {
 public:
  using Samples = std::vector<std::pair<const char*, u64>>;

  void add(const char* name, const char* help, u64 value) { add(name, help, "", {{"", value}}); }

  /// Where the name speaks of seconds, the values are nanoseconds.
  void add(const char* name, const char* help, const char* label, const Samples& samples) {
    protocol::Metric& metric = metrics.emplace_back(protocol::Metric{std::string("perdix_") + name, help, label});
    const double unit = metric.name.find("_seconds") != std::string::npos ? 1e9 : 1;
    for (const auto& [kind, value] : samples) metric.samples[kind] = static_cast<double>(value) / unit;
  }

  std::vector<protocol::Metric> metrics;
};

void add_state(MetricList& list, const protocol::Status& status, const history::Counters& history) {
  list.add("start_time_seconds", "When perdixd started, since 1970. Counters count from then.", status.started);
  list.add("producers", "Producers that are live.", status.producers);
  list.add("clients", "Clients that are connected, and PTYs.", status.clients);
  list.add("streams", "Streams in history. Lost ones count as ended.", "state",
           {{"live", status.live_streams}, {"ended", status.streams - status.live_streams}});
  list.add("history_bytes", "What history takes on disk.", history.disk_bytes);
  list.add("history_limit_bytes", "The cap on history.", history.cap);
  list.add("stored_records_total", "Records written to history.", history.stored.records);
  list.add("stored_bytes_total", "Bytes of the records written to history.", history.stored.bytes);
}

void add_losses(MetricList& list, const history::Counters& history, const feed::FollowerIndex& followers) {
  list.add("dropped_records_total", "Records that a full ring or a failing disk kept out of history.", "reason",
           {{"ring", history.dropped.records}, {"disk", history.discarded.records}});
  list.add("dropped_bytes_total", "Bytes that a full ring or a failing disk kept out of history.", "reason",
           {{"ring", history.dropped.bytes}, {"disk", history.discarded.bytes}});
  list.add("lost_streams_total", "Streams whose producer vanished or was cut off.", history.lost_streams);
  list.add("expired_records_total", "Records that retention removed.", history.expired.records);
  list.add("expired_bytes_total", "Bytes of the records that retention removed.", history.expired.bytes);
  list.add("damage_found_total", "Times that a reader or the start-up came upon damaged history.", history.damage_met);

  MetricList::Samples gaps;
  MetricList::Samples records;
  MetricList::Samples bytes;
  for (const char* reason : {"damaged", "expired", "skipped"}) {
    const feed::FollowerIndex::Missed missed = followers.missed(reason);
    gaps.emplace_back(reason, missed.gaps);
    records.emplace_back(reason, missed.count.records);
    bytes.emplace_back(reason, missed.count.bytes);
  }
  list.add("client_gaps_total", "Gaps that clients got in place of stored output.", "reason", gaps);
  list.add("client_missed_records_total", "Records in those gaps, where the number is known.", "reason", records);
  list.add("client_missed_bytes_total", "Bytes in those gaps, where the number is known.", "reason", bytes);
}

void add_rings(MetricList& list, const RingGauges::Reading& rings) {
  const auto add = [&](const char* name, const char* help, u64 RingFigures::* figure) {
    list.add(name, help, "ring", {{"host", rings.host.*figure}, {"gpu", rings.gpu.*figure}});
  };
  add("ring_stalls_total", "Times that a ring was too full to admit a record.", &RingFigures::stalls);
  add("ring_stall_seconds_total", "How long rings were too full to admit a record.", &RingFigures::stalled_nanoseconds);
  add("full_rings", "Rings that are too full to admit a record now.", &RingFigures::full);
  add("ring_lag_bytes", "What is committed to rings and not yet in history.", &RingFigures::waiting_bytes);
}

void add_disk(MetricList& list, const StallClock::Reading& drain, u64 failed_writes, const history::Counters& history) {
  list.add("drain_stalls_total", "Steps of the drain, such as writes, that took 0.1 s or more.", drain.stalls);
  list.add("drain_stall_seconds_total", "How long those steps took.", drain.stalled_nanoseconds);
  list.add("drain_stuck_seconds", "How long the drain's present step has taken, once that is 0.1 s.",
           drain.stuck_nanoseconds);
  list.add("failed_writes_total", "Writes to history that failed.", failed_writes);
  list.add("syncs_total", "Files and folders synced to disk.", history.syncs);
  list.add("slow_syncs_total", "Syncs that took 1 s or more.", history.slow_syncs);
  list.add("failed_syncs_total", "Syncs that failed.", history.failed_syncs);
  list.add("sync_lag_seconds", "The age of the oldest write that is not synced.", history.unsynced_for.count());
}

void add_peers(MetricList& list, const PeerFigures& peers) {
  list.add("client_lag_bytes", "Stored output that clients have yet to be sent, summed over them.", peers.lag_bytes);
  list.add("client_lag_max_bytes", "The same for the client that is furthest behind.", peers.max_lag_bytes);
  MetricList::Samples refused;
  for (std::size_t i = 0; i < kRefusalNames.size(); ++i) refused.emplace_back(kRefusalNames.at(i), peers.refused.at(i));
  list.add("refused_peers_total", "Peers that were cut off.", "reason", refused);
  list.add("accept_failures_total", "Times that a connection could not be accepted.", peers.accept_failures);
}

}  // namespace

std::vector<protocol::Metric> metrics_of(const protocol::Status& status, const history::Counters& history,
                                         const Drain& drain, const feed::FollowerIndex& followers,
                                         const PeerFigures& peers) {
  MetricList list;
  add_state(list, status, history);
  add_losses(list, history, followers);
  add_rings(list, drain.rings());
  add_disk(list, drain.stalls(), status.failed_writes, history);
  add_peers(list, peers);
  return std::move(list.metrics);
}

}  // namespace perdix::daemon
