// Matches come stream by stream. A read for each stream would go through a log once for each of its streams, and one
// read for all would hold a page of each at once. So streams are read in batches, and all but a batch's first wait.
#include <deque>

#include "cli/archive.hpp"
#include "cli/bulk_transcriber.hpp"
#include "cli/forgotten.hpp"
#include "cli/line_search.hpp"
#include "cli/listing.hpp"
#include "cli/output.hpp"
#include "cli/reading.hpp"
#include "text/sanitizer.hpp"

namespace perdix::cli {
namespace {

constexpr std::size_t kMaxInBatch = 128;
constexpr detail::u64 kMaxBatchBytes = detail::u64{16} << 20;

class SearchPrinter final : public Printer {
 public:
  explicit SearchPrinter(text::Regex regex) : regex_(std::move(regex)) {}

  bool has_found() const { return has_found_; }

  void add(std::size_t /*stream*/, const streams::Info& info) override {
    streams_.emplace_back(*this, text::printable(info.title()), streams_.empty());
  }

  void record(std::size_t stream, const ring::Record& record) override { streams_[stream].transcriber.feed(record); }

  bool takes_joined_records() const override { return true; }

  void checkpoint(std::size_t stream, const streams::Checkpoint& checkpoint) override {
    streams_[stream].transcriber.set_columns(checkpoint.columns);
  }

  void gap(std::size_t stream, const streams::Gap& gap) override {
    streams_[stream].transcriber.break_line();
    complain(streams_[stream].title + ": " + describe(gap));
  }

  void flush() override { output_.flush(); }

  /// Ends the batch.
  void finish() override {
    for (; !streams_.empty(); streams_.pop_front()) {
      Stream& stream = streams_.front();
      stream.waiting.drain([this](std::string_view bytes) { output_.write(bytes); });
      stream.has_turn = true;
      stream.transcriber.finish();
      stream.search.finish();
    }
    flush();
  }

 private:
  struct Stream {
    Stream(SearchPrinter& printer, std::string its_title, bool is_first)
        : title(std::move(its_title)),
          has_turn(is_first),
          search(printer.regex_, title, printer.colour_,
                 [this, &printer](std::string_view bytes) { printer.write(*this, bytes); }) {}

    std::string title;
    bool has_turn;
    Spool waiting;
    LineSearch search;
    BulkTranscriber transcriber{[this](std::string_view text) { search.feed(text); }};
  };

  void write(Stream& stream, std::string_view bytes) {
    has_found_ = true;
    if (stream.has_turn) {
      output_.write(bytes);
    } else {
      stream.waiting.append(bytes);
    }
  }

  text::Regex regex_;
  bool colour_ = screen_size() && wants_colour();
  bool has_found_ = false;
  std::deque<Stream> streams_;
  Output output_;
};

}  // namespace

int grep(Flags& flags) {
  bool ignore_case = false;
  std::optional<text::Regex> regex;
  Patterns patterns;
  Patterns hosts;
  flags.toggle("-i,--ignore-case", ignore_case, "Take capitals and small letters as the same");
  const auto take_regex = [&](const std::string& text) {
    regex.emplace(text, text::Regex::Options{.ignore_case = ignore_case, .within_lines = true});
  };
  flags.positional("REGEX", take_regex, "In RE2's syntax, which is much as grep -E's").required();
  add_patterns(flags, patterns);
  add_hosts(flags, hosts);
  flags.parse();

  const std::unique_ptr<Archive> archive = Archive::open(hosts);
  tell_of_forgotten_streams(patterns, archive.get());
  const std::vector<streams::Info> streams = list_streams({.patterns = patterns}, archive.get());
  SearchPrinter printer(*regex);
  for (auto next = streams.begin(); next != streams.end();) {
    protocol::Resume batch;
    detail::u64 bytes = 0;
    for (; next != streams.end() && batch.bookmarks.size() < kMaxInBatch; ++next) {
      bytes += next->stored.bytes;
      if (bytes > kMaxBatchBytes && !batch.bookmarks.empty()) break;
      batch.bookmarks.push_back({next->key});
    }
    read({.resume = std::move(batch)}, printer, nullptr, {}, archive.get());
  }
  return printer.has_found() ? 0 : 1;
}

}  // namespace perdix::cli
