#pragma once

#include <string>
#include <string_view>

#include "text/escape_parser.hpp"
#include "text/style.hpp"

namespace perdix::text {

/// Makes one stream safe to show on a terminal. It passes text, `\n \r \t \b \f`, colours and attributes,
/// erase-in-line, and cursor moves that are relative or within the row. It drops every other control and escape.
class HarmlessFilter {
 public:
  void feed(std::string_view bytes, std::string& out);

  /// Appends what was held back, then resets the colours if any were left open. The filter is then as new.
  void finish(std::string& out);

 private:
  EscapeParser parser_;
  Style style_;
};

/// `bytes` as valid UTF-8 with no escapes or controls, for names and messages. Newlines and tabs become spaces.
std::string printable(std::string_view bytes);

}  // namespace perdix::text
