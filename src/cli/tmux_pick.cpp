#include <algorithm>

#include "cli/commands.hpp"
#include "client/listing.hpp"
#include "os/process.hpp"
#include "overview/wording.hpp"
#include "shell/tmux.hpp"
#include "streams/name.hpp"
#include "text/width.hpp"
#include "views/console.hpp"
#include "views/last_lines.hpp"
#include "views/picker.hpp"

namespace perdix::cli {
namespace {

using Choice = views::Picker::Choice;
using streams::Info;

constexpr std::size_t kPreviewColumns = 400;
constexpr std::size_t kTitleColumns = 20;

/// Those that need attention, then the live ones, in natural order, and then the ended ones, the latest first.
std::vector<Info> streams_in_order() {
  std::vector<Info> streams = client::Location().list({});
  std::ranges::sort(streams, [](const Info& a, const Info& b) {
    const auto age = [](const Info& info) { return info.ending && !info.attention ? ~info.updated : 0; };
    if (a.attention != b.attention) return a.attention;
    return age(a) != age(b) ? age(a) < age(b) : streams::natural_less(a.definition.name, b.definition.name);
  });
  return streams;
}

views::Picker::Entry entry_for(const Info& info) { return {info.title(), overview::state_text(info), info.attention}; }

/// Only those on the screen are read, so that a long history costs nothing.
void read_last_lines(std::span<const std::size_t> shown, const std::vector<Info>& streams,
                     std::vector<views::Picker::Entry>& entries) {
  std::vector<Info> wanted;
  for (const std::size_t i : shown) {
    if (!entries[i].last_line) wanted.push_back(streams[i]);
  }
  if (wanted.empty()) return;
  const std::vector<std::string> lines = views::read_last_lines(wanted);
  auto line = lines.begin();
  for (const std::size_t i : shown) {
    if (!entries[i].last_line) entries[i].last_line = text::keep_start(*line++, kPreviewColumns);
  }
}

Choice read_keys(views::Console& console, terminal::KeyReader& keys, views::Picker& picker) {
  Choice choice = Choice::none;
  const auto press = [&](const terminal::KeyReader::Typed& typed) {
    if (typed.key && choice == Choice::none) choice = picker.press(*typed.key);
  };
  const output::Tty::Input input = console.wait({}, keys.timeout());
  if (input.typed.empty() && !input.resized) keys.give_up(press);
  keys.feed(input.typed, press);
  return choice;
}

void open_in_tmux(const std::string& name, Choice place) {
  // A window's name is expanded and drawn in more places than any one escaping fits.
  std::string title = text::keep_end(name, kTitleColumns);
  std::ranges::replace(title, '#', '_');
  std::vector<std::string> command{"new-window", "-n", title};
  if (place != Choice::window) command = {"split-window", place == Choice::beside ? "-h" : "-v"};
  // A pop-up has no pane, but $TMUX ends with its session's number.
  const std::string server = os::variable("TMUX").value_or("");
  command.insert(command.end(), {"-t", "$" + server.substr(server.rfind(',') + 1) + ":"});
  // tmux runs several words with no shell.
  command.insert(command.end(), {"--", os::this_program(), "attach", "--", name});
  shell::tmux(command);
}

}  // namespace

int tmux_pick(Flags& flags) {
  flags.parse();
  const std::vector<Info> streams = streams_in_order();
  std::vector<views::Picker::Entry> entries(streams.size());
  std::ranges::transform(streams, entries.begin(), entry_for);
  views::Picker picker(entries);
  Choice choice = Choice::none;
  {
    views::Console console;
    for (terminal::KeyReader keys; choice == Choice::none; choice = read_keys(console, keys, picker)) {
      read_last_lines(picker.fit(console.size()), streams, entries);
      terminal::Canvas canvas(console.size());
      const terminal::Point cursor = picker.draw(canvas);
      console.show(canvas, cursor);
    }
  }
  if (choice != Choice::nothing) open_in_tmux(picker.selected()->name, choice);
  return 0;
}

}  // namespace perdix::cli
