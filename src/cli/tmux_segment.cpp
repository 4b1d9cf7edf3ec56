// tmux shows the last line that a status command has printed, and would run one that ends only every 15 seconds. So
// this one stays, for as long as tmux reads from it.
#include <unistd.h>

#include "cli/commands.hpp"
#include "client/location.hpp"
#include "output/output.hpp"
#include "protocol/dial.hpp"
#include "shell/tmux.hpp"
#include "text/width.hpp"

namespace perdix::cli {
namespace {

constexpr std::chrono::seconds kInterval{1};
// With its mark and count, the segment fits the 40 columns that perdix.tmux adds to the status line.
constexpr std::size_t kColumnsForNames = 28;
// Asking for all of a long history each second would keep the daemon busy.
constexpr detail::u64 kMaxEnded = 100;

std::vector<streams::Info> calling_streams() {
  try {
    std::optional<protocol::Channel> daemon = protocol::connect_if_running(protocol::Instance::from_environment());
    if (!daemon) return {};
    std::vector<streams::Info> streams = client::list_streams(*daemon, {.max_ended = kMaxEnded});
    std::erase_if(streams, [](const streams::Info& info) { return !info.attention; });
    return streams;
  } catch (const Error&) {
    return {};  // A status line is no place for it, and any command will say it.
  }
}

std::string segment(const std::vector<streams::Info>& streams) {
  if (streams.empty()) return "";
  std::string names = text::keep_end(streams.front().title(), kColumnsForNames);
  std::size_t shown = 1;
  for (; shown < streams.size(); ++shown) {
    std::string more = names + ", " + streams[shown].title();
    if (text::display_width(more) > kColumnsForNames) break;
    names = std::move(more);
  }
  if (shown < streams.size()) names += " +" + std::to_string(streams.size() - shown);
  return "#[reverse,bold] ! " + shell::drawn_as_is(names) + " #[noreverse,nobold] ";
}

}  // namespace

int tmux_segment(Flags& flags) {
  flags.parse();
  std::optional<std::string> shown;
  bool is_new = false;
  do {
    const std::string now = segment(calling_streams());
    // Twice, since tmux does not draw a line that comes in the same second as the one before.
    if (std::exchange(is_new, now != shown) || is_new) output::print(now + '\n');
    shown = now;
  } while (!os::wait_for(STDOUT_FILENO, 0, kInterval));
  return 0;
}

}  // namespace perdix::cli
