// Carrying out a Read: what `cat`, `tail` and `grep` have in common.
#pragma once

#include "client/location.hpp"
#include "output/filter.hpp"
#include "output/printer.hpp"
#include "output/tty.hpp"
#include "protocol/messages.hpp"

namespace perdix::output {

class NamedCursor;

struct ReadSettings {
  client::Location location;
  Filter filter;
  Tty* tty = nullptr;             // Signals and resizes come through it.
  NamedCursor* cursor = nullptr;  // The read starts where it is, and ends by saving it.
};

/// Passes what the request yields to `first`, until that ends. It leads to `last`, if that is another printer. Returns
/// the `since` with which a later request can resume this one.
detail::u64 read(const protocol::Read& request, Printer& first, const ReadSettings& settings, Printer* last = nullptr);

struct LastLines {
  detail::u64 lines;
  bool of_transcript = false;  // Count lines as they end up, not as they were written.
};

/// The same from the last lines of each stream that pass the filter. A cursor's own places come before those.
void read_last_lines(protocol::Read request, std::optional<LastLines> last, Printer& printer, ReadSettings settings);

}  // namespace perdix::output
