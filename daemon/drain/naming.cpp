#include "daemon/drain/naming.hpp"

#include <utility>

#include "ring/lineage.hpp"
#include "streams/name.hpp"

namespace perdix::daemon {
namespace {

constexpr unsigned kNumbersTriedInTurn = 64;

/// Thousands may ask for one name, so after the first few numbers it finds a free one by halving.
unsigned free_number(const history::Store& store, const std::string& wanted) {
  const auto is_taken = [&](unsigned number) { return store.is_live(streams::numbered_name(wanted, number)); };
  unsigned taken = 1;
  unsigned free = 2;
  while (is_taken(free)) taken = std::exchange(free, free < kNumbersTriedInTurn ? free + 1 : free * 2);
  while (free - taken > 1) {
    const unsigned middle = taken + (free - taken) / 2;
    (is_taken(middle) ? taken : free) = middle;
  }
  return free;
}

/// The live stream that an ancestor of the producer has opened under this name. That one may have got a number too.
std::optional<std::string> parents_stream(const history::Store& store, const std::string& wanted,
                                          const detail::RingHeader& host_ring) {
  if (host_ring.ancestors[0] == 0 || !store.names().contains(wanted)) return std::nullopt;
  for (unsigned number = 1; number <= kNumbersTriedInTurn; ++number) {
    std::string name = number == 1 ? wanted : streams::numbered_name(wanted, number);
    const history::Names::Run* const run = store.names().newest(name);
    if (run == nullptr) break;
    const bool is_programs = run->stream->job() == streams::Job::none;
    if (store.is_live(name) && is_programs && ring::descends_from(host_ring, run->key.producer)) return name;
  }
  return std::nullopt;
}

}  // namespace

void settle_name(const history::Store& store, ring::Opening& opening, detail::u32 stream,
                 detail::RingHeader& host_ring) {
  const bool is_commands = opening.exclusive || opening.job != streams::Job::none;  // `pipe` and `run` are no workers.
  if (const std::optional<std::string> parent =
          is_commands ? std::nullopt : parents_stream(store, opening.name, host_ring);
      parent || opening.is_workers) {
    const std::string& label = opening.labels[streams::kParentLabel] = parent.value_or(opening.name);
    opening.name = streams::worker_name(label, host_ring.process);
    try {
      streams::check_labels(opening.labels);
    } catch (const Error&) {
      opening.labels.erase(streams::kParentLabel);  // The program's own labels have taken all the room.
    }
  }
  if (!store.is_live(opening.name)) return;
  const unsigned number = free_number(store, opening.name);
  opening.name = streams::numbered_name(opening.name, number);
  const detail::u64 count = detail::load_relaxed(host_ring.renamings);
  detail::store_relaxed(host_ring.renamed[count % detail::kRenamingsKept], detail::join(stream, number));
  detail::store_release_shared(host_ring.renamings, count + 1);
}

}  // namespace perdix::daemon
