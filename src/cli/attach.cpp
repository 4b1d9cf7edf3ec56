#include "cli/output.hpp"
#include "cli/reading.hpp"

namespace perdix::cli {
namespace {

// A progress bar can make one line of any length.
constexpr LastLines kEarlierLines{.lines = 20, .most_bytes = detail::u64{128} << 10};

}  // namespace

int attach(Flags& flags) {
  Patterns patterns;
  bool read_only = false;
  add_patterns(flags, patterns);
  flags.toggle("-r,--read-only", read_only, "Send nothing to the streams' producers");
  flags.parse();
  if (!screen_size()) throw Error("attach needs a terminal; 'perdix tail -F PATTERN' follows streams into a pipe");
  // With no pattern, what has ended would only be noise.
  const protocol::Read request{.patterns = patterns,
                               .may_be_empty = true,
                               .most_ended = patterns.empty() ? 0 : kRecentlyEnded,
                               .follow = protocol::Follow::forever};
  Tty tty(Tty::Mode::raw);
  print("perdix: showing streams as they come; q or Ctrl-\\ leaves\r\n");
  read_last_lines(request, kEarlierLines, *make_text_printer(TextStyle::merged), &tty);
  return 0;
}

}  // namespace perdix::cli
