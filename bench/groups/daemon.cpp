// A Producer and perdixd, as a program uses them.
#include <perdix/producer.hpp>

#include "bench/groups/groups.hpp"
#include "bench/harness/baselines.hpp"
#include "bench/harness/daemon.hpp"
#include "bench/harness/peer.hpp"

namespace perdix::bench {
namespace {

constexpr std::chrono::milliseconds kClientTripPause{1};

/// A new daemon that knows of one open stream.
class Served {
 public:
  explicit Served(const Run& run) : daemon_(run.beside_program("perdixd"), run.folder) { flush(); }

  Writer writer() const { return writer_; }

  void flush() {
    if (!producer_.flush()) throw Error("perdixd did not store all that was written");
  }

  void close() {
    if (!producer_.close()) throw Error("perdixd did not store the stream's end");
  }

 private:
  Daemon daemon_;
  Producer producer_{{.ring_bytes = kRingBytes, .overflow = Overflow::wait, .patience = kTimeout}};
  Stream stream_ = producer_.open(kStreamName);
  Writer writer_ = stream_.writer();
};

Task client_task(const Source& source, u32 record_bytes) {
  return {.through_daemon = true, .writers = source.writers(), .record_bytes = record_bytes};
}

void measure_history_rate(Run& run, Source& source, u32 record_bytes) {
  Served served(run);
  const auto trial = [&](Rounds rounds) {
    return time_of([&] {
      source.write(served.writer(), record_bytes, rounds);
      served.flush();
    });
  };
  const u32 rounds = measure_rate(run, names::kIntoHistory, source, record_bytes, run.effort.disk_bytes, trial);
  served.close();
  Peer(run.program, client_task(source, record_bytes)).finish(rounds);
}

void measure_client_rate(Run& run, Source& source, u32 record_bytes) {
  Served served(run);
  Peer client(run.program, client_task(source, record_bytes));
  const auto trial = [&](Rounds rounds) { return client.time_delivery(source, served.writer(), rounds); };
  const u32 rounds = measure_rate(run, names::kToClient, source, record_bytes, run.effort.disk_bytes, trial);
  served.close();
  client.finish(rounds);
}

void measure_client_trips(Run& run, Source& source) {
  Served served(run);
  const TripPlan plan{.trials = run.effort.trials, .rounds = run.effort.client_trips, .pause = kClientTripPause};
  Peer client(run.program, {.through_daemon = true, .trips = plan});
  client.reply_to_flags(source, served.writer());
  served.close();
  client.finish(plan.trials * plan.rounds);
  add_trip_times(run, {names::kClientTrip, source.name(), kSmallRecord}, client.board().record_times);
}

}  // namespace

void measure_history(Run& run) {
  measure_plain_write(run);
  for (Source* source : run.sources) {
    for (const u32 record_bytes : kRecordSizes) measure_history_rate(run, *source, record_bytes);
  }
}

void measure_client(Run& run) {
  measure_plain_write(run);
  for (Source* source : run.sources) {
    for (const u32 record_bytes : kRecordSizes) measure_client_rate(run, *source, record_bytes);
  }
  for (Source* source : run.sources) measure_client_trips(run, *source);
}

}  // namespace perdix::bench
