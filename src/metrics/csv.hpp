#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "metrics/sheet.hpp"

namespace perdix::metrics {

/// A field that a spreadsheet takes for text. A name that it would take for anything else gets an apostrophe before it,
/// as does one that starts with an apostrophe, so taking one off always gives the name back.
std::string csv_name(std::string_view name);

/// Passes it on in pieces. For a terminal, control characters in names are spelt out.
void write_csv(const Sheet& sheet, bool for_terminal, const std::function<void(std::string_view)>& write);

}  // namespace perdix::metrics
