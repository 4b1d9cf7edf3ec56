#include "cli/output.hpp"
#include "cli/reading.hpp"
#include "cli/view/job_view.hpp"
#include "protocol/dial.hpp"

namespace perdix::cli {
namespace {

// A progress bar can make one line of any length.
constexpr LastLines kEarlierLines{.lines = 20, .most_bytes = detail::u64{128} << 10};

std::optional<streams::Info> find_exactly(const std::string& name) {
  protocol::Channel daemon = protocol::connect_or_start(protocol::Instance::from_environment());
  daemon.send(protocol::List{{name}});
  try {
    for (;;) {
      const protocol::Message message = daemon.receive(protocol::kAnswerTime);
      const auto* info = std::get_if<streams::Info>(&message);
      if (info == nullptr) return std::nullopt;
      const streams::Definition& stream = info->definition;
      if (name == stream.name || name == stream.name + "@" + std::to_string(stream.run)) return *info;
    }
  } catch (const protocol::Refused&) {
    return std::nullopt;  // Nothing matches yet.
  }
}

}  // namespace

int attach(Flags& flags) {
  Patterns patterns;
  bool read_only = false;
  add_patterns(flags, patterns);
  flags.toggle("-r,--read-only", read_only, "Send nothing to the streams' producers");
  flags.parse();
  if (!screen_size()) throw Error("attach needs a terminal; 'perdix tail -F PATTERN' follows streams into a pipe");
  const std::optional<streams::Info> exact = patterns.size() == 1 ? find_exactly(patterns[0]) : std::nullopt;
  if (exact && exact->definition.job == streams::Job::terminal) {
    Console console;
    view_job(console, *exact, read_only, AtEnd::stay);
    return 0;
  }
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
