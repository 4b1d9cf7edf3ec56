// Migrates the lines that cursors of version 1 hold, by drawing them again.
#pragma once

#include <vector>

#include "cursors/state.hpp"
#include "terminal/transcriber.hpp"

namespace perdix::output {

/// Each takes its stage's part out of `held`. False if there is none.
bool redraw_stored_line(std::vector<cursors::Held>& held, terminal::Transcriber& transcriber, Role& role);
void redraw_stored_page(std::vector<cursors::Held>& held, terminal::Transcriber& transcriber, Role& role);

}  // namespace perdix::output
