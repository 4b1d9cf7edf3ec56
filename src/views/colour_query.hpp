#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "os/clock.hpp"
#include "protocol/messages.hpp"

namespace perdix::views {

/// Asks the terminal for the colours that a job wants to know. The question ends with one that every terminal answers,
/// so those that do not tell their colours cost no wait.
class ColourQuery {
 public:
  ColourQuery() = default;
  ColourQuery(const ColourQuery&) = delete;
  ColourQuery& operator=(const ColourQuery&) = delete;
  /// Reads an answer that is still on its way, which the user's shell would otherwise get. The terminal must be raw.
  ~ColourQuery();

  /// The escapes to send at once.
  std::string ask(const protocol::AskColours& question);
  /// Takes each of KeyReader's reports. Returns the answer once it is whole.
  std::optional<protocol::Colours> take(std::string_view report);

 private:
  std::optional<os::Clock::time_point> asked_at_;
  std::string string_;  // The OSC that is coming in.
  protocol::Colours told_;
};

}  // namespace perdix::views
