#include "text/last_line.hpp"

#include "text/line_builder.hpp"
#include "text/sanitizer.hpp"
#include "text/width.hpp"
#include "utf8/utf8.hpp"

namespace perdix::text {

std::string last_line(std::string_view bytes, std::size_t columns, bool has_ended) {
  for (int skipped = 0; skipped < 3 && !bytes.empty() && is_continuation(bytes.front()); ++skipped) {
    bytes.remove_prefix(1);
  }
  std::string last;
  std::string text;
  LineBuilder builder([&](const Line& line, Level) {
    text.clear();
    line.append_to(text, {}, {});
    const std::size_t end = text.find_last_not_of(' ');
    if (end != std::string::npos) last.assign(text, 0, end + 1);
  });
  builder.feed(bytes);
  if (has_ended) builder.finish();  // The start of a character is then U+FFFD.
  builder.break_line();
  return keep_start(printable(last), columns);
}

}  // namespace perdix::text
