// Carrying out a Read: what `cat`, `tail` and `grep` have in common.
#pragma once

#include "client/location.hpp"
#include "output/filter.hpp"
#include "output/printer.hpp"
#include "output/tty.hpp"
#include "protocol/messages.hpp"

namespace perdix::output {

class NamedCursor;

/// Passes what the request yields to the printer, until that ends. Signals and resizes come through `tty`.
/// Returns the `since` with which a later request can resume this one.
detail::u64 read(const protocol::Read& request, Printer& printer, Tty* tty = nullptr, const Filter& filter = {},
                 const client::Location& location = {});

struct LastLines {
  detail::u64 lines;
  bool of_transcript = false;  // Count lines as they end up, not as they were written.
};

/// The same from the last lines of each stream that pass the filter.
void read_last_lines(const protocol::Read& request, LastLines last, Printer& printer, Tty* tty,
                     const Filter& filter = {}, const client::Location& location = {});

/// The same from where the cursor is. With `last`, its backlog starts at the last lines.
void read_on(NamedCursor& cursor, std::optional<LastLines> last, Printer& printer, Tty* tty, const Filter& filter,
             const client::Location& location);

/// As `read`, but ends by saving the cursor. `first` leads to `last`.
void read_with(NamedCursor& cursor, Printer& first, Printer& last, Tty* tty, const client::Location& location);

}  // namespace perdix::output
