#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>

namespace perdix::terminal {

/// The targets of hyperlinks (OSC 8), by the numbers that cells hold in `Style::link`. It keeps the most recent.
class Links {
 public:
  static constexpr std::string_view kCommand = "8;";

  /// Whether `target`, which is the `PARAMETERS;URI` of such a command, opens a link and has come whole.
  static bool opens(std::string_view target);

  /// 0 unless it opens a link.
  std::uint16_t add(std::string_view target);
  /// Appends the escape that opens the link. For 0, or one that has been forgotten, it closes the open link.
  void append_escape(std::uint16_t link, std::string& out) const;

 private:
  std::deque<std::string> targets_;  // Oldest first, with consecutive numbers.
  std::unordered_map<std::string_view, std::uint16_t> numbers_;
  std::size_t forgotten_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace perdix::terminal
