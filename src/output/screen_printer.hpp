#pragma once

#include <memory>

#include "output/printer.hpp"

namespace perdix::output {

/// Prints a job's screen as text once it has been given all of a Read with `single` and `screens`, and no `last_bytes`.
/// Throws for a stream that is not a job on a terminal.
std::unique_ptr<Printer> make_screen_printer();

}  // namespace perdix::output
