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
  /// Each stream stops at its first record after the filter's `latest`, so that a cursor passes none of those.
  bool stops_at_latest = false;
};

/// Passes what the request yields to the printer, until that ends or the filter's `latest` has passed.
/// Returns the `since` with which a later request can resume this one.
detail::u64 read(const protocol::Read& request, Printer& printer, const ReadSettings& settings);

/// The same, for a caller whose `first` already leads through the filter to `last`.
detail::u64 read_filtered(const protocol::Read& request, Printer& first, const ReadSettings& settings, Printer& last);

struct LastLines {
  detail::u64 lines;
  bool of_transcript = false;  // Count lines as they end up, not as they were written.
  /// With this many streams or more, the printer draws colours, and gets those that were open above the lines.
  std::optional<std::size_t> coloured_from;
};

/// The same from the last lines of each stream that pass the filter. A cursor's own places come before those.
void read_last_lines(protocol::Read request, std::optional<LastLines> last, Printer& printer,
                     const ReadSettings& settings);

}  // namespace perdix::output
