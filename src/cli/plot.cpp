#include "metrics/plot.hpp"

#include <algorithm>
#include <array>
#include <csignal>

#include "cli/shared_flags.hpp"
#include "flags/values.hpp"
#include "format/metrics.hpp"
#include "output/output.hpp"
#include "reader/table_reader.hpp"
#include "streams/name.hpp"
#include "views/console.hpp"
#include "views/pacer.hpp"

namespace perdix::cli {
namespace {

using metrics::Plot;

constexpr terminal::Size kPlotSizeInPipes{80, 24};
constexpr int kLargestPlotSide = 1000;
// Keys and signals are seen to this often under a flood.
constexpr std::chrono::milliseconds kPlotReadingTime{20};
constexpr std::chrono::milliseconds kPlotFrameInterval{100};
// Drawing takes at most one part of the time in this many.
constexpr int kPlotDrawingParts = 10;

terminal::Size parse_plot_size(const std::string& text) {
  const std::size_t cross = text.find('x');
  const auto columns = flags::parse_number<int>(text.substr(0, cross));
  const auto rows = cross != std::string::npos ? flags::parse_number<int>(text.substr(cross + 1)) : std::nullopt;
  const auto [least_columns, least_rows] = Plot::kSmallest;
  if (!columns || !rows || *columns < least_columns || *rows < least_rows ||
      std::max(*columns, *rows) > kLargestPlotSide) {
    const std::string largest = std::to_string(kLargestPlotSide);
    throw WrongUsage(streams::quoted(text) + " is not COLUMNSxROWS, from " + std::to_string(least_columns) + "x" +
                     std::to_string(least_rows) + " to " + largest + "x" + largest);
  }
  return {*columns, *rows};
}

void print_plot(Plot& plot, std::optional<terminal::Size> given) {
  const std::optional<terminal::Size> screen = output::screen_size();
  terminal::Size size = kPlotSizeInPipes;
  if (screen && screen->columns > 0 && screen->rows > 0) {
    // The last row is for the prompt.
    size = {std::clamp(screen->columns, Plot::kSmallest.columns, kLargestPlotSide),
            std::clamp(screen->rows - 1, Plot::kSmallest.rows, kLargestPlotSide)};
  }
  const terminal::Canvas canvas = given ? plot.draw(*given) : plot.draw(size, Plot::Height::fitted);
  output::print(metrics::lines_of(canvas, screen && output::wants_colour()));
}

/// Redraws a plot on the whole terminal as its table grows.
class LivePlot {
 public:
  LivePlot(reader::TableReader& source, Plot& plot, std::optional<terminal::Size> size)
      : source_(source), plot_(plot), size_(size) {}

  /// Until the streams have ended or the user leaves.
  void run() {
    for (;;) {
      const bool has_more = source_.read_some(kPlotReadingTime);
      if (source_.reader().is_done()) return;
      for (std::string& notice : source_.take_notices()) {
        notice_ = std::move(notice) + "; ";
        shown_.reset();
      }
      if (is_stale() && os::Clock::now() >= draw_at_) show();
      os::Timeout timeout = has_more ? std::chrono::nanoseconds(0) : source_.reader().timeout();
      if (is_stale()) timeout = os::sooner(timeout, std::max(draw_at_ - os::Clock::now(), os::Clock::duration(0)));
      if (!take(console_.wait({source_.reader().waiting()}, timeout))) return;
    }
  }

 private:
  std::pair<std::uint64_t, bool> state() const { return {source_.table().version(), source_.reader().has_caught_up()}; }
  bool is_stale() const { return shown_ != state(); }

  std::string status() const {
    if (!source_.reader().has_caught_up()) return "reading history; q leaves";
    const auto live = std::ranges::count_if(source_.table().streams(), [](const auto& each) { return !each.ending; });
    return notice_ + "following " + streams::counted(live, "stream") + "; q leaves";
  }

  void show() {
    const std::chrono::nanoseconds before = os::processor_time();
    const terminal::Size screen = console_.size();
    const terminal::Size wanted = size_.value_or(screen);
    console_.show(plot_.draw({std::min(wanted.columns, screen.columns), std::min(wanted.rows, screen.rows)},
                             Plot::Height::exact, status()));
    shown_ = state();
    draw_at_ = os::Clock::now() + std::max<std::chrono::nanoseconds>(
                                      kPlotFrameInterval, (os::processor_time() - before) * kPlotDrawingParts);
  }

  /// False once the user has left. The terminal is raw, so its keys for signals come as bytes.
  bool take(const output::Tty::Input& input) {
    if (input.resized) {
      shown_.reset();
      draw_at_ = {};
    }
    bool stays = true;
    keys_.feed(input.typed, [&](const terminal::KeyReader::Typed& typed) {
      if (typed.bytes == "\x03") throw output::Interrupted(SIGINT);
      if (typed.bytes == "\x1a") std::raise(SIGTSTP);
      stays = stays && typed.bytes != "q" && typed.key != detach_key_;
    });
    keys_.give_up([](const terminal::KeyReader::Typed& /*typed*/) {});
    return stays;
  }

  reader::TableReader& source_;
  Plot& plot_;
  std::optional<terminal::Size> size_;
  terminal::Key detach_key_ = output::detach_key();
  std::string notice_;
  terminal::KeyReader keys_;
  views::Console console_;
  std::optional<std::pair<std::uint64_t, bool>> shown_;
  os::Clock::time_point draw_at_ = os::Clock::now() + views::kLongestHold;
};

/// For where nothing can be redrawn.
void await_ends(reader::TableReader& source) {
  os::Signals signals({SIGINT, SIGTERM});
  for (;;) {
    const bool has_more = source.read_some(kPlotReadingTime);
    for (const std::string& notice : source.take_notices()) output::complain(notice);
    if (source.reader().is_done()) return;
    // With nothing to write, it would otherwise never learn that its reader has gone.
    std::array<pollfd, 3> events{{source.reader().waiting(), {STDOUT_FILENO, 0, 0}, {signals.fd(), POLLIN, 0}}};
    os::wait_for_any(events, has_more ? std::chrono::nanoseconds(0) : source.reader().timeout());
    if (events[1].revents != 0) throw output::Interrupted(SIGPIPE);
    if (const auto signal = events[2].revents != 0 ? signals.take() : std::nullopt) throw output::Interrupted(*signal);
  }
}

}  // namespace

int plot(Flags& flags) {
  Patterns patterns;
  Patterns hosts;
  std::vector<std::string> chosen;
  bool follows = false;
  bool is_log = false;
  std::optional<terminal::Size> size;
  add_patterns(flags, patterns).required();
  const auto take_metric = [&chosen](const std::string& name) {
    if (name == format::kStepName) throw WrongUsage("'step' is the x axis; name a metric to draw along it");
    chosen.push_back(name);
  };
  flags.option("-m,--metric", "NAME", take_metric, "Only this metric, in place of all that fit; can be repeated")
      .repeatable();
  flags.toggle("-f,--follow", follows, "Redraw until all have ended; a pipe gets only the last plot");
  flags.toggle("--log", is_log, "A logarithmic y axis");
  flags.option(
      "--size", "COLUMNSxROWS", [&size](const std::string& text) { size = parse_plot_size(text); },
      "In place of the terminal's size, or of 80x24 in a pipe");
  add_hosts(flags, hosts);
  flags.parse();

  const protocol::Follow follow = follows ? protocol::Follow::until_ended : protocol::Follow::no;
  reader::TableReader source({.patterns = patterns, .follow = follow}, locate(hosts, patterns, follow), chosen);
  const metrics::Table& table = source.table();
  Plot drawing(table, is_log);
  // However following ends, what has been seen stays on the screen.
  const auto leave_plot = [&] {
    if (table.kept().empty()) {
      for (const std::string& message : table.gap_messages()) output::complain(message);
      return;
    }
    print_plot(drawing, size);
    if (!source.reader().has_caught_up()) output::complain("this plot has only the history that had been read so far");
  };
  try {
    if (!follows) {
      source.read_all();
    } else if (output::screen_size() && output::is_in_foreground()) {
      LivePlot(source, drawing, size).run();
    } else {
      await_ends(source);
    }
  } catch (const output::Interrupted& interruption) {
    if (interruption.signal() != SIGPIPE && interruption.signal() != SIGHUP) leave_plot();
    throw;
  } catch (const Error&) {
    leave_plot();
    throw;
  }
  if (follows || table.awaited().empty()) leave_plot();
  if (source.reader().is_done()) table.require_metrics();
  return 0;
}

}  // namespace perdix::cli
