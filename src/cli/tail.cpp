// Only a reader knows where lines end, since text is made at the edge. So a tail reads ever more of each stream's end
// until it has counted enough lines, and then reads from there again and leaves out the surplus. It keeps no text.
#include <algorithm>
#include <deque>
#include <map>

#include "cli/reading.hpp"
#include "cli/transcriber.hpp"

namespace perdix::cli {

using detail::u64;

namespace {

constexpr u64 kFirstGuess = u64{16} << 10;
constexpr u64 kGrowth = 8;
// A transcript that starts in the middle of a redraw may differ from the whole one for this many lines.
constexpr u64 kUnsureLines = 2 * text::kReachLines;

// A change of colour, the other kind of mending, is no line.
bool ends_line(const ring::Record& mending) { return mending.text == "\n"; }

struct Measure {
  protocol::Bookmark start;
  u64 line_ends = 0;
  u64 bytes = 0;
  bool in_line = false;

  u64 lines() const { return line_ends + (in_line ? 1 : 0); }
};

class LineCounter final : public Printer {
 public:
  explicit LineCounter(bool of_transcript) : of_transcript_(of_transcript) {}

  void add(const streams::Info& info) override {
    if (of_transcript_) {
      transcribers_.emplace_back([this, stream = measures_.size()](const text::Page::Settled& line) {
        if (!line.continues) ++measures_[stream].line_ends;
      });
      if (info.checkpoint) transcribers_.back().builder.set_columns(info.checkpoint->columns);
    }
    measures_.push_back({{info.key}});
  }

  void start(std::size_t stream, streams::Position position) override { measures_[stream].start.position = position; }

  void record(std::size_t stream, const ring::Record& record) override {
    if (of_transcript_) {
      transcribers_[stream].feed(record);
      return;
    }
    Measure& measure = measures_[stream];
    measure.line_ends += std::ranges::count(record.text, '\n');
    measure.bytes += record.text.size();
    if (!record.text.empty()) measure.in_line = record.text.back() != '\n';
  }

  void mend(std::size_t stream, const ring::Record& mending) override {
    if (ends_line(mending)) record(stream, mending);
  }

  void checkpoint(std::size_t stream, const streams::Checkpoint& checkpoint) override {
    if (of_transcript_) transcribers_[stream].builder.set_columns(checkpoint.columns);
  }

  void gap(std::size_t stream, const streams::Gap& /*gap*/) override {
    if (of_transcript_) transcribers_[stream].builder.break_line();
  }

  void finish() override {
    for (Transcriber& transcriber : transcribers_) transcriber.builder.finish();
  }

  const std::vector<Measure>& measures() const { return measures_; }

 private:
  bool of_transcript_;
  std::vector<Measure> measures_;
  std::deque<Transcriber> transcribers_;
};

/// What to leave out at the start of a stream.
struct Surplus {
  u64 line_ends = 0;
  u64 bytes = 0;
  u64 transcript_lines = 0;  // The printer leaves these out, since only it knows which they are.

  bool is_left() const { return line_ends != 0 || bytes != 0; }
};

class Trimmer final : public Printer {
 public:
  Trimmer(Printer& printer, std::map<streams::Key, Surplus> surplus) : printer_(printer), by_key_(std::move(surplus)) {}

  void add(const streams::Info& info) override {
    surplus_.push_back(by_key_[info.key]);
    printer_.add(info);
    printer_.skip_transcript(surplus_.size() - 1, surplus_.back().transcript_lines);
  }

  void record(std::size_t stream, const ring::Record& record) override {
    Surplus& surplus = surplus_[stream];
    if (!surplus.is_left()) {
      printer_.record(stream, record);
      return;
    }
    ring::Record rest = record;
    const u64 skipped = std::min(surplus.bytes, rest.text.size());
    rest.text.remove_prefix(skipped);
    surplus.bytes -= skipped;
    for (; surplus.line_ends != 0; --surplus.line_ends) {
      const std::size_t end = rest.text.find('\n');
      if (end == std::string_view::npos) return;
      rest.text.remove_prefix(end + 1);
    }
    if (!rest.text.empty()) printer_.record(stream, rest);
  }

  void mend(std::size_t stream, const ring::Record& mending) override {
    Surplus& surplus = surplus_[stream];
    if (!surplus.is_left()) {
      printer_.mend(stream, mending);
    } else if (ends_line(mending)) {
      record(stream, mending);  // It is part of the surplus, so this only counts it.
    }
  }

  void checkpoint(std::size_t stream, const streams::Checkpoint& checkpoint) override {
    printer_.checkpoint(stream, checkpoint);
  }

  void gap(std::size_t stream, const streams::Gap& gap) override {
    if (!surplus_[stream].is_left()) printer_.gap(stream, gap);
  }
  void end(std::size_t stream, const streams::Ending& ending) override { printer_.end(stream, ending); }
  os::Timeout idle() override { return printer_.idle(); }
  void flush() override { printer_.flush(); }
  void resize(terminal::Size size) override { printer_.resize(size); }
  void finish() override { printer_.finish(); }

 private:
  Printer& printer_;
  std::map<streams::Key, Surplus> by_key_;
  std::vector<Surplus> surplus_;
};

}  // namespace

void read_last_lines(const protocol::Read& request, LastLines last, Printer& printer, Tty* tty, const Filter& filter,
                     const Archive* archive) {
  const u64 lines = last.lines;
  const bool of_transcript = last.of_transcript && lines != 0;
  // With no lines to count, bytes are left out, and that comes before the filter: it holds back cut characters.
  const bool filters_last = lines == 0 && !filter.passes_all();
  const std::unique_ptr<Printer> filtering = filters_last ? make_filtering_printer(filter, printer) : nullptr;
  const Filter first_filter = filters_last ? Filter{} : filter;
  protocol::Read probe = request;
  probe.follow = protocol::Follow::no;
  protocol::Resume resume;
  std::map<streams::Key, Surplus> surplus;

  for (u64 bytes = kFirstGuess; !probe.resume || !probe.resume->bookmarks.empty(); bytes *= kGrowth) {
    probe.last_bytes = bytes;
    LineCounter counter(of_transcript);
    resume.since = read(probe, counter, tty, first_filter, archive);
    probe.resume = protocol::Resume{resume.since};
    for (const Measure& measure : counter.measures()) {
      // The first line that was counted may have begun earlier, unless the stream did too.
      const u64 extra = measure.lines() - std::min(measure.lines(), lines);
      const bool too_few = extra <= (of_transcript ? kUnsureLines : 0);
      if (measure.start.position.chunk != 0 && lines != 0 && too_few) {
        probe.resume->bookmarks.push_back({measure.start.key});
        continue;
      }
      resume.bookmarks.push_back(measure.start);
      const Surplus extra_lines = of_transcript ? Surplus{.transcript_lines = extra} : Surplus{.line_ends = extra};
      surplus[measure.start.key] = lines == 0 ? Surplus{.bytes = measure.bytes} : extra_lines;
    }
  }

  protocol::Read rest = request;
  rest.resume = std::move(resume);
  Trimmer trimmer(filters_last ? *filtering : printer, std::move(surplus));
  read(rest, trimmer, tty, first_filter, archive);
}

}  // namespace perdix::cli
