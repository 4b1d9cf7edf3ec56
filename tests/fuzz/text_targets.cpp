// What a stream can hold, on its way to text.
#include "fuzz/target.hpp"
#include "output/transcript.hpp"
#include "overview/lines.hpp"
#include "terminal/footer.hpp"
#include "terminal/merged_view.hpp"
#include "terminal/screen.hpp"
#include "text/modes.hpp"
#include "text/samples.hpp"
#include "text/sanitizer.hpp"
#include "text/splicer.hpp"
#include "text/width.hpp"

namespace perdix::fuzz {
namespace {

using Pieces = std::vector<std::string_view>;

/// Writes down what the parser reports.
struct Events final : text::EscapeParser::Handler {
  void on_text(std::string_view utf8) override {
    require(test::holds_only(utf8, U"", U""), "text is whole characters, and no controls");
    all += utf8;
  }
  void on_control(char control) override { all += {'\0', control}; }
  void on_sequence(const text::ControlSequence& sequence) override {
    require(sequence.number(sequence.count() - 1) <= text::kMaxParameter, "parameters are bounded");
    note('\1', sequence.marker, sequence.parameters);
    note('\1', sequence.command, sequence.intermediates);
  }
  void on_escape(std::string_view intermediates, char command) override { note('\2', command, intermediates); }
  void on_string(char introducer, std::string_view utf8) override { note('\3', introducer, utf8); }

  void note(char kind, char letter, std::string_view collected) {
    require(collected.size() < text::kMaxKeptStringBytes + 4, "the parser keeps only so much of an escape");
    all.append({kind, letter}).append(collected).append({kind});
  }

  std::string all;
};

std::string events_of(const Pieces& pieces) {
  text::EscapeParser parser;
  Events events;
  for (const std::string_view piece : pieces) parser.feed(piece, events);
  parser.finish(events);
  require(parser.is_idle(), "a parser that has finished holds nothing");
  return events.all;
}

std::string joined_text(std::string_view input) {
  std::string bytes;
  for (const Step& step : steps_of(input)) bytes += step.text;
  return bytes;
}

void fuzz_escapes(std::string_view input) {
  const std::string bytes = joined_text(input);
  const Pieces pieces = pieces_of(bytes);
  require_equal(events_of(pieces), events_of({bytes}), "escapes do not depend on how they are cut");

  const std::string repaired = test::filtered<text::Utf8Repair>({bytes});
  require(test::decode(repaired).has_value(), "repair gives UTF-8");
  require(repaired == bytes || !test::decode(bytes), "repair leaves UTF-8 alone");
  require_equal(test::filtered<text::Utf8Repair>(pieces), repaired, "repair does not depend on cuts");
}

/// Every piece is kept, or only some.
std::string sifted(const Pieces& pieces, bool keeps_all) {
  std::string out;
  const text::Splicer::Sink sink = [&](text::Splicer::Piece, std::string_view bytes) { out += bytes; };
  text::Splicer splicer;
  for (const std::string_view piece : pieces) splicer.feed(piece, keeps_all || piece.size() % 2 == 0, sink);
  splicer.finish(sink);
  return out;
}

void fuzz_harmless(std::string_view bytes) {
  const Pieces pieces = pieces_of(bytes);
  const std::string harmless = test::filtered<text::EscapeSanitizer>({bytes});
  require(test::holds_only(harmless, U"\n\r\t\b\f", U"mKABCDEFG"), "harmless output holds only allowed escapes");
  require_equal(test::filtered<text::EscapeSanitizer>(pieces), harmless, "harmless output does not depend on cuts");
  require_equal(test::filtered<text::EscapeSanitizer>({harmless}), harmless, "harmless output passes, and ends plain");
  require(test::holds_only(text::printable(bytes), U"", U""), "printable text holds no control");

  const std::size_t columns = bytes.size() % 20;
  const std::string last = terminal::last_line(bytes, columns);
  require(test::holds_only(last, U"", U"") && text::display_width(last) <= columns, "a last line is plain, and fits");

  require_equal(sifted(pieces, true), bytes, "a splicer that keeps all changes nothing");
  sifted(pieces, false);
}

void fuzz_fence(std::string_view bytes) {
  const int columns = 2 + static_cast<int>(bytes.size() % 12);
  terminal::Screen screen({columns, terminal::Screen::kLargest.rows});
  screen.feed("\n");
  text::EscapeSanitizer filter;
  filter.fence(columns);
  for (const char& byte : bytes) {
    std::string out;
    filter.feed({&byte, 1}, out);
    screen.feed(out == "\n" ? "\r\n" : out);  // As a terminal's driver does.
    require(screen.cursor().row > 0, "a stream never moves above its first row");
  }
}

struct ModeReader final : text::EscapeParser::Handler {
  void on_text(std::string_view /*utf8*/) override {}
  void on_control(char /*control*/) override {}
  void on_sequence(const text::ControlSequence& sequence) override { modes.apply(sequence); }
  void on_escape(std::string_view intermediates, char command) override { modes.apply_escape(intermediates, command); }

  text::Modes modes;
};

text::Modes modes_after(const text::Modes& before, std::string_view bytes) {
  ModeReader reader;
  reader.modes = before;
  text::EscapeParser().feed(bytes, reader);
  return reader.modes;
}

/// Two terminals' pasts, with a newline between.
void fuzz_modes(std::string_view bytes) {
  Input input(bytes);
  const text::Modes from = modes_after({}, input.take_until("\n"));
  const text::Modes to = modes_after({}, input.rest());
  for (const auto scope : {text::Modes::Scope::input, text::Modes::Scope::all}) {
    std::string change;
    from.append_change(to, scope, change);
    require(change.size() < 1024, "a change of modes is short");
    std::string left;
    modes_after(from, change).append_change(to, scope, left);
    require_equal(left, "", "a change of modes arrives where it should");
  }
}

std::string transcript_of(const std::vector<Step>& steps, bool in_pieces, output::Transcript::Lines lines = {}) {
  std::string out;
  output::Transcript transcript(
      [&](const output::Transcript::Settled& line) { out.append(line.text).append(line.continues() ? "" : "\n"); },
      lines);
  for (const Step& step : steps) {
    for (const std::string_view piece : in_pieces ? pieces_of(step.text) : Pieces{}) transcript.transcriber.feed(piece);
    in_pieces && !step.text.empty() ? transcript.transcriber.end_record() : transcript.feed({step.text});
    require(transcript.transcriber.unfinished().cells.columns() <= terminal::Screen::kEndless, "a row is bounded");
    const std::size_t held = transcript.transcriber.look([](std::size_t, const terminal::Written&) {});
    require(held <= std::size_t{3} * terminal::kReachLines, "a transcriber holds only so many lines");
    if (step.then == Step::Then::resize) transcript.checkpoint({.columns = step.columns, .rows = step.rows});
    if (step.then == Step::Then::interrupt) transcript.break_line();
  }
  transcript.finish();
  return out;
}

void fuzz_transcript(std::string_view input) {
  const std::vector<Step> steps = steps_of(input);
  const std::string transcript = transcript_of(steps, false);
  require(test::holds_only(transcript, U"\n\t", U""), "a transcript is plain text");
  require_equal(transcript_of(steps, true), transcript, "a transcript does not depend on cuts");
  require_equal(transcript_of(steps, false, output::Transcript::Lines::batched), transcript,
                "a transcript made in bulk is the same");
}

void fuzz_merged(std::string_view input) {
  terminal::MergedView view({.screen = terminal::Size{20, 5}, .colour = true});
  view.add_stream("a");
  view.add_stream(input.substr(0, 16));
  std::string out;
  for (const Step& step : steps_of(input)) {
    const std::size_t stream = step.rows % 2;
    view.write(stream, step.text, Level::info, static_cast<Role>(step.columns % 4));
    if (step.then == Step::Then::resize) view.resize({step.columns, step.rows});
    if (step.then == Step::Then::interrupt) view.note(stream, step.text);
    view.render(out);
  }
  view.finish(out);
  for (const std::string_view own : {terminal::Footer::kErase, {"\x1b[?7l"}, {"\x1b[?7h"}}) {
    for (std::size_t at = 0; (at = out.find(own, at)) != std::string::npos;) out.erase(at, own.size());
  }
  require(test::holds_only(out, U"\n\r\t", U"mA"), "the merged view sends only escapes of its own");
}

void fuzz_overview(std::string_view input) {
  static const overview::Highlighter highlighter;
  overview::Timeline timeline({.merged = true, .max_lines = 50, .max_memory = 1 << 20});
  overview::Lines lines(std::make_shared<overview::Source>(), highlighter, timeline);
  for (const Step& step : steps_of(input)) {
    lines.write(step.text, 1, Level::info, Role::none);
    if (step.then == Step::Then::resize) lines.checkpoint({.columns = step.columns, .rows = step.rows});
    if (step.then == Step::Then::interrupt) lines.cut();
    lines.flush();
  }
  lines.finish();
  for (std::size_t i = 0; i < lines.size(); ++i) {
    require(test::holds_only(lines[i].text(), U"", U""), "the overview's lines are plain text");
  }
}

}  // namespace

Targets text_targets() {
  return {{"escapes", fuzz_escapes, escape_seeds, escape_words(), 512, 400},
          {"harmless", fuzz_harmless, escape_seeds, escape_words(), 512, 1000},
          {"fence", fuzz_fence, escape_seeds, escape_words(), 200, 500},
          {"modes", fuzz_modes, escape_seeds, escape_words(), 512, 4000},
          {"transcript", fuzz_transcript, escape_seeds, escape_words(), 256, 600},
          {"merged", fuzz_merged, escape_seeds, escape_words(), 256, 600},
          {"overview", fuzz_overview, escape_seeds, escape_words(), 256, 250}};
}

}  // namespace perdix::fuzz
