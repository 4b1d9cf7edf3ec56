// Only a reader knows where lines end, since text is made at the edge. So a tail reads ever more of each stream's end
// until it has counted enough lines, and then reads from there again and leaves out the surplus. It keeps no text.
#include <algorithm>
#include <deque>
#include <map>

#include "output/held.hpp"
#include "output/named_cursor.hpp"
#include "output/open_colours.hpp"
#include "output/reading.hpp"
#include "output/transcript.hpp"

namespace perdix::output {

using detail::u64;

namespace {

constexpr u64 kFirstGuess = u64{16} << 10;
constexpr u64 kGrowth = 8;
// A transcript that starts in the middle of a redraw may differ from the whole one for this many lines.
constexpr u64 kUnsureLines = u64{2} * terminal::kReachLines;

// A change of colour, the other kind of mending, is no line.
bool ends_line(const records::Record& mending) { return mending.text == "\n"; }

/// An empty record, as a token's can be, has to be counted too if it is to be left out.
u64 weight_of(const records::Record& record) { return std::max<u64>(record.text.size(), 1); }

struct Measure {
  protocol::Bookmark start;
  u64 line_ends = 0;
  u64 bytes = 0;
  u64 expired_bytes = 0;
  bool in_line = false;
  bool has_screen = false;
  u64 guessed_lines = 0;  // Those from before all of a job's screen was known.

  u64 lines() const { return line_ends + (in_line ? 1 : 0); }
};

class LineCounter final : public Printer {
 public:
  explicit LineCounter(bool of_transcript) : of_transcript_(of_transcript) {}

  void add(std::size_t stream, const streams::Info& info) override {
    if (of_transcript_) {
      transcripts_.emplace_back([this, stream](const Transcript::Settled& line) {
        if (!line.continues()) ++measures_[stream].line_ends;
      });
      transcripts_.back().add(info);
    }
    measures_.push_back({.start = {info.key}, .has_screen = info.definition.job == streams::Job::terminal});
  }

  void start(std::size_t stream, streams::Position position) override { measures_[stream].start.position = position; }

  void record(std::size_t stream, const records::Record& record) override {
    if (of_transcript_) {
      transcripts_[stream].feed(record);
      note_guesses(stream);
      return;
    }
    Measure& measure = measures_[stream];
    measure.line_ends += std::ranges::count(record.text, '\n');
    measure.bytes += weight_of(record);
    if (!record.text.empty()) measure.in_line = record.text.back() != '\n';
  }

  void mend(std::size_t stream, const records::Record& mending) override {
    if (ends_line(mending)) record(stream, mending);
  }

  bool draws_screens() const override { return of_transcript_; }

  void set_scene(std::size_t stream, std::string_view bytes) override { transcripts_[stream].set_scene(bytes); }

  void checkpoint(std::size_t stream, const streams::Checkpoint& checkpoint) override {
    if (of_transcript_) transcripts_[stream].checkpoint(checkpoint);
  }

  void gap(std::size_t stream, const streams::Gap& gap) override {
    if (gap.reason == "expired") measures_[stream].expired_bytes += gap.missing.bytes;
    if (of_transcript_) transcripts_[stream].break_line();
  }

  void finish() override {
    for (Transcript& transcript : transcripts_) transcript.finish();
  }

  const std::vector<Measure>& measures() const { return measures_; }

 private:
  void note_guesses(std::size_t stream) {
    Measure& measure = measures_[stream];
    if (measure.has_screen && !transcripts_[stream].transcriber.is_exact()) measure.guessed_lines = measure.line_ends;
  }

  bool of_transcript_;
  std::vector<Measure> measures_;
  std::deque<Transcript> transcripts_;
};

/// What to leave out at the start of a stream.
struct Surplus {
  u64 line_ends = 0;
  u64 bytes = 0;
  u64 transcript_lines = 0;  // The printer leaves these out, since only it knows which they are.
  u64 expired_bytes = 0;     // When it was counted.
  bool is_inherited = false;
  std::optional<Pen> pen;  // If colours are kept, until what follows the surplus has been given them.

  bool is_left() const { return line_ends != 0 || bytes != 0; }
};

using SurplusByKey = std::map<streams::Key, Surplus>;

class Trimmer final : public ForwardingPrinter {
 public:
  Trimmer(Printer& printer, std::string_view stage, SurplusByKey surplus)
      : ForwardingPrinter(printer), stage_(stage), by_key_(std::move(surplus)) {}

  void add(std::size_t stream, const streams::Info& info) override {
    const auto counted = by_key_.extract(info.key);
    put(surplus_, stream, counted ? counted.mapped() : Surplus{});
    ForwardingPrinter::add(stream, info);
    if (const u64 lines = surplus_[stream].transcript_lines; lines != 0) skip_transcript(stream, lines);
  }

  void record(std::size_t stream, const records::Record& record) override {
    Surplus& surplus = surplus_[stream];
    if (!surplus.is_left()) {
      open_colours(stream, record);
      ForwardingPrinter::record(stream, record);
      return;
    }
    records::Record rest = record;
    const u64 skipped = std::min(surplus.bytes, weight_of(record));
    rest.text.remove_prefix(std::min(skipped, rest.text.size()));
    surplus.bytes -= skipped;
    while (surplus.line_ends != 0 && !rest.text.empty()) {
      const std::size_t end = rest.text.find('\n');
      if (end != std::string_view::npos) --surplus.line_ends;
      rest.text.remove_prefix(end != std::string_view::npos ? end + 1 : rest.text.size());
    }
    if (surplus.pen) surplus.pen->feed(record.text.substr(0, record.text.size() - rest.text.size()));
    if (!surplus.is_left()) open_colours(stream, record);
    if (!rest.text.empty()) ForwardingPrinter::record(stream, rest);
  }

  void mend(std::size_t stream, const records::Record& mending) override {
    if (!surplus_[stream].is_left()) {
      ForwardingPrinter::mend(stream, mending);
    } else if (ends_line(mending)) {
      record(stream, mending);  // It is part of the surplus, so this only counts it.
    } else if (std::optional<Pen>& pen = surplus_[stream].pen) {
      pen->feed(mending.text);
    }
  }

  void gap(std::size_t stream, const streams::Gap& gap) override {
    // What has gone since the lines were counted, here or by an earlier reader, may have been surplus or not.
    const bool is_news = surplus_[stream].is_inherited || gap.missing.bytes > surplus_[stream].expired_bytes;
    if (gap.reason == "expired" && is_news) surplus_[stream] = {};
    if (!surplus_[stream].is_left()) ForwardingPrinter::gap(stream, gap);
  }

  void keep(HeldByStream& held) override {
    ForwardingPrinter::keep(held);
    for (std::size_t i = 0; i < surplus_.size(); ++i) {
      if (surplus_[i].is_left()) hold(held[i], stage_, "", surplus_[i].line_ends, surplus_[i].bytes);
    }
  }

  void resume(HeldByStream& held) override {
    ForwardingPrinter::resume(held);
    for (std::size_t i = 0; i < surplus_.size(); ++i) {
      surplus_[i].is_inherited = take_back(held[i], stage_, surplus_[i].line_ends, surplus_[i].bytes);
    }
  }

 private:
  /// Passes on the open colours as a record, with the time, level and role of its neighbour.
  void open_colours(std::size_t stream, const records::Record& neighbour) {
    std::optional<Pen>& pen = surplus_[stream].pen;
    if (!pen) return;
    const std::string escapes = pen->escapes();
    pen.reset();
    if (!escapes.empty()) ForwardingPrinter::record(stream, {escapes, neighbour.time, neighbour.level, neighbour.role});
  }

  std::string_view stage_;
  SurplusByKey by_key_;
  std::vector<Surplus> surplus_;
};

/// Where to read the streams from, and what to leave out then.
struct Tails {
  protocol::Resume resume;
  SurplusByKey bytes;  // With no lines to count. They are left out before the filter, which holds back cut characters.
  SurplusByKey lines;
};

Tails find_tails(protocol::Read probe, LastLines last, ReadSettings settings) {
  const u64 lines = last.lines;
  const bool of_transcript = last.of_transcript && lines != 0;
  probe.follow = protocol::Follow::no;
  settings.cursor = nullptr;
  if (lines == 0) settings.filter = {.latest = settings.stops_at_latest ? settings.filter.latest : Filter::kNever};
  Tails tails;
  bool keeps_colours = false;
  for (u64 bytes = kFirstGuess; !probe.resume || !probe.resume->bookmarks.empty(); bytes *= kGrowth) {
    probe.last_bytes = bytes;
    LineCounter counter(of_transcript);
    tails.resume.since = read(probe, counter, settings);
    probe.resume = protocol::Resume{tails.resume.since};
    keeps_colours = keeps_colours || (last.coloured_from && counter.measures().size() >= *last.coloured_from);
    std::vector<protocol::Bookmark> starts;
    for (const Measure& measure : counter.measures()) {
      // The first line that was counted may have begun earlier, unless the stream did too.
      const u64 extra = measure.lines() - std::min(measure.lines(), lines);
      const bool too_few = lines != 0 ? extra <= (of_transcript ? measure.guessed_lines + kUnsureLines : 0)
                                      : settings.stops_at_latest && measure.bytes == 0;
      if (measure.start.position.chunk != 0 && too_few) {
        probe.resume->bookmarks.push_back({measure.start.key});
        continue;
      }
      starts.push_back(measure.start);
      if (lines == 0) {
        tails.bytes[measure.start.key] = {.bytes = measure.bytes, .expired_bytes = measure.expired_bytes};
      } else {
        tails.lines[measure.start.key] =
            of_transcript ? Surplus{.transcript_lines = extra} : Surplus{.line_ends = extra};
        tails.lines[measure.start.key].expired_bytes = measure.expired_bytes;
      }
    }
    tails.resume.bookmarks.insert(tails.resume.bookmarks.end(), starts.begin(), starts.end());
    if (!keeps_colours) continue;
    // The first trimmer hands its colours to the filter, which hands them to the second.
    std::map<streams::Key, Pen> pens = find_pens(starts, bytes, settings.location);
    for (const protocol::Bookmark& start : starts) {
      tails.bytes[start.key].pen = std::move(pens[start.key]);
      if (lines != 0) tails.lines[start.key].pen.emplace();
    }
  }
  return tails;
}

}  // namespace

void read_last_lines(protocol::Read request, std::optional<LastLines> last, Printer& printer,
                     const ReadSettings& settings) {
  NamedCursor* const cursor = settings.cursor;
  if (cursor != nullptr) request = {.resume = protocol::Resume{.bookmarks = cursor->backlog()}};
  const Tails tails = last ? find_tails(request, *last, settings) : Tails{};
  request.resume = tails.resume;
  if (cursor != nullptr) request = cursor->request(tails.resume.bookmarks);

  Trimmer lines(printer, "surplus lines", tails.lines);
  const auto filtering = settings.filter.passes_all() ? nullptr : make_filtering_printer(settings.filter, lines);
  Trimmer first(filtering ? *filtering : lines, "surplus bytes", tails.bytes);
  read_filtered(request, first, settings, printer);
}

}  // namespace perdix::output
