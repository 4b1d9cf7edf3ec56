// One ring and its reader, with no daemon.
#include "bench/groups/groups.hpp"
#include "bench/harness/baselines.hpp"
#include "bench/harness/peer.hpp"

namespace perdix::bench {
namespace {

// Keeps the rounds of a whole measurement within 32 bits.
constexpr u64 kMaxTrialBytes = u64{2} << 30;

void measure_ring_rate(Run& run, Source& source, u32 record_bytes) {
  const std::unique_ptr<BareRing> ring = source.make_ring();
  const Writer out = ring->writer();
  Peer reader(run.program, {.writers = source.writers(), .record_bytes = record_bytes}, ring.get());
  reader.finish(measure_rate(run, names::kRingToReader, source, record_bytes, kMaxTrialBytes,
                             [&](Rounds rounds) { return reader.time_delivery(source, out, rounds); }));
}

void measure_round_trips(Run& run, Source& source) {
  const std::unique_ptr<BareRing> ring = source.make_ring();
  const Writer out = ring->writer();
  const TripPlan plan{.trials = run.effort.trials, .rounds = run.effort.ring_trips, .with_echoes = true};
  Peer reader(run.program, {.trips = plan}, ring.get());
  reader.reply_to_flags(source, out);
  reader.finish(plan.trials * plan.rounds);
  add_trip_times(run, {names::kBareTrip, source.name()}, reader.board().echo_times);
  add_trip_times(run, {names::kRecordTrip, source.name(), kSmallRecord}, reader.board().record_times);
}

}  // namespace

void measure_ring(Run& run) {
  measure_copy_engine(run);
  measure_memcpy(run);
  for (Source* source : run.sources) {
    for (const u32 record_bytes : kRecordSizes) measure_ring_rate(run, *source, record_bytes);
  }
}

void measure_latency(Run& run) {
  for (Source* source : run.sources) measure_round_trips(run, *source);
}

}  // namespace perdix::bench
