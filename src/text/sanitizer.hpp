#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "text/escape_parser.hpp"
#include "text/style.hpp"

namespace perdix::text {

/// Makes one stream safe to show on a terminal. It passes text, `\n \r \t \b \f`, colours and attributes,
/// erase-in-line, and cursor moves that are relative or within the row. It drops every other control and escape.
class EscapeSanitizer {
 public:
  void feed(std::string_view bytes, std::string& out);

  /// Appends what was held back, then resets the colours if any were left open. It then holds nothing.
  void finish(std::string& out);

  /// The cursor is at the start of a row, on a terminal this wide, and the stream may not move it above that row.
  void fence(std::size_t columns) { fence_ = Fence{columns}; }

  const Style& style() const { return style_; }
  std::string unfinished() const { return parser_.unfinished(); }

  template <class Coder>
  void serialize(Coder& coder) {
    coder(parser_, style_);
  }

 private:
  class AllowList;

  /// Where the cursor is below the fence. When in doubt it counts too few rows.
  struct Fence {
    std::size_t columns;  // 0 if that is not known.
    std::size_t column = 0;
    std::size_t row = 0;
    std::size_t lowest_row = 0;
    bool has_wrapped = false;

    void write(std::string_view utf8);
    void back();
    void next_row();
  };

  EscapeParser parser_;
  Style style_;
  std::optional<Fence> fence_;
};

/// `bytes` as valid UTF-8 with no escapes or controls, not even of direction, for names and messages. Newlines and tabs
/// become spaces.
std::string printable(std::string_view bytes);

}  // namespace perdix::text
