#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "terminal/canvas.hpp"
#include "terminal/keys.hpp"

namespace perdix::views {

/// A list of streams that typing narrows down. It does no I/O.
class Picker {
 public:
  struct Entry {
    std::string name;
    std::string state;
    bool attention = false;
    std::optional<std::string> last_line;  // Nothing until it has been read.
  };

  enum class Choice { none, beside, below, window, nothing };

  /// The entries stay the caller's, who may fill in their last lines.
  explicit Picker(std::span<const Entry> entries);

  Choice press(terminal::Key key);
  /// Null if nothing matches.
  const Entry* selected() const { return matches_.empty() ? nullptr : &entries_[matches_[selected_]]; }

  /// Scrolls for a screen of this size, and gives the indexes of the entries on it.
  std::span<const std::size_t> fit(terminal::Size size);
  /// After `fit`. Returns where the cursor belongs.
  terminal::Point draw(terminal::Canvas& canvas) const;

 private:
  void edit(terminal::Key key);
  void filter();
  void move(std::ptrdiff_t rows);
  std::span<const std::size_t> visible() const;

  std::span<const Entry> entries_;
  std::string query_;
  std::vector<std::size_t> matches_;
  std::size_t selected_ = 0;
  std::size_t top_ = 0;
  std::size_t rows_ = 1;
};

}  // namespace perdix::views
