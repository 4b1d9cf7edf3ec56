// Matches come stream by stream. A read for each stream would go through a log once for each of its streams, and one
// read for all would hold a page of each at once. So streams are read in batches, and all but a batch's first wait.
#include <deque>
#include <span>

#include "cli/shared_flags.hpp"
#include "client/listing.hpp"
#include "client/reader.hpp"
#include "output/first_match.hpp"
#include "output/line_search.hpp"
#include "output/output.hpp"
#include "output/reading.hpp"
#include "output/transcript.hpp"
#include "streams/earliest.hpp"
#include "text/sanitizer.hpp"

namespace perdix::cli {
namespace {

constexpr std::size_t kMaxInBatch = 128;
constexpr detail::u64 kMaxBatchBytes = detail::u64{16} << 20;

struct Search {
  text::Regex regex;
  output::LineSearch::Options options;
};

class SearchPrinter final : public output::Printer {
 public:
  explicit SearchPrinter(const Search& search) : search_(search) {}

  bool has_found() const { return has_found_; }

  void add(std::size_t /*stream*/, const streams::Info& info) override {
    streams_.emplace_back(*this, text::printable(info.title()), streams_.empty());
    streams_.back().transcript.add(info);
  }

  void record(std::size_t stream, const records::Record& record) override { streams_[stream].transcript.feed(record); }

  // A job's records tell where its frames end.
  bool takes_joined_records() const override { return !streams_[0].transcript.transcriber.needs_returns(); }

  void checkpoint(std::size_t stream, const streams::Checkpoint& checkpoint) override {
    streams_[stream].transcript.checkpoint(checkpoint);
  }

  void gap(std::size_t stream, const streams::Gap& gap) override {
    streams_[stream].transcript.break_line();
    output::complain(streams_[stream].title + ": " + describe(gap));
  }

  void flush() override { output_.flush(); }

  /// Ends the batch.
  void finish() override {
    for (; !streams_.empty(); streams_.pop_front()) {
      Stream& stream = streams_.front();
      if (stream.waiting.size() != 0) begin(stream);
      stream.waiting.drain([this](std::string_view bytes) { output_.write(bytes); });
      stream.has_turn = true;
      stream.transcript.finish();
      stream.search.finish();
    }
    flush();
  }

 private:
  struct Stream {
    Stream(SearchPrinter& printer, std::string its_title, bool is_first)
        : title(std::move(its_title)),
          has_turn(is_first),
          search(printer.search_.regex, title, printer.search_.options,
                 [this, &printer](std::string_view bytes) { printer.write(*this, bytes); }) {}

    std::string title;
    bool has_turn;
    bool has_begun = false;  // In the output.
    output::Spool waiting;
    output::LineSearch search;
    output::Transcript transcript{[this](const output::Transcript::Settled& line) {
                                    search.feed(line.text);
                                    if (!line.continues()) search.feed("\n");
                                  },
                                  output::Transcript::Lines::batched};
  };

  void begin(Stream& stream) {
    const auto& [colour, context, only_first] = search_.options;
    if (has_found_ && context.separates) output_.write(output::LineSearch::separator(colour));
    has_found_ = stream.has_begun = true;
  }

  void write(Stream& stream, std::string_view bytes) {
    if (stream.has_turn) {
      if (!stream.has_begun) begin(stream);
      output_.write(bytes);
    } else {
      stream.waiting.append(bytes);
    }
  }

  const Search& search_;
  bool has_found_ = false;
  std::deque<Stream> streams_;
  output::Output output_;
};

/// The first match of each stream in a batch.
class FirstMatches final : private client::Consumer {
 public:
  struct Stream {
    Stream(const Search& wanted, streams::Info described)
        : info(std::move(described)), search(wanted.regex, text::printable(info.title()), wanted.options) {}

    streams::Info info;
    output::FirstMatch search;
  };

  explicit FirstMatches(const Search& search) : search_(search) {}

  /// Stops as soon as each of its streams has a match.
  std::deque<Stream>& read(const protocol::Read& batch, const client::Location& location) {
    client::Reader reader(batch, location);
    reader.decode_into(*this);
    for (std::size_t matched = 0; matched < batch.resume->bookmarks.size();) {
      const std::optional<protocol::Message> message = reader.next();
      if (!message) break;
      reader.decode(*message);
      while (matched < streams_.size() && streams_[matched].search.found()) ++matched;
    }
    reader.merger().finish();
    for (Stream& stream : streams_) stream.search.finish();
    return streams_;
  }

 private:
  void add(std::size_t /*stream*/, const streams::Info& info) override { streams_.emplace_back(search_, info); }
  void record(std::size_t stream, const records::Record& record) override { streams_[stream].search.record(record); }
  void gap(std::size_t stream, const streams::Gap& gap) override { streams_[stream].search.gap(gap); }
  void checkpoint(std::size_t stream, const streams::Checkpoint& checkpoint) override {
    streams_[stream].search.checkpoint(checkpoint);
  }

  const Search& search_;
  std::deque<Stream> streams_;
};

std::vector<protocol::Read> batches_of(std::span<const streams::Info> streams) {
  std::vector<protocol::Read> batches;
  for (auto next = streams.begin(); next != streams.end();) {
    protocol::Resume batch;
    detail::u64 bytes = 0;
    for (; next != streams.end() && batch.bookmarks.size() < kMaxInBatch; ++next) {
      bytes += next->stored.bytes;
      if (bytes > kMaxBatchBytes && !batch.bookmarks.empty()) break;
      batch.bookmarks.push_back({next->key});
    }
    batches.push_back({.resume = std::move(batch)});
  }
  return batches;
}

std::string_view host_prefix_of(const streams::Info& info, const client::Location& location) {
  for (const client::Host& host : location.hosts()) {
    if (info.definition.name.starts_with(host.prefix)) return host.prefix;
  }
  return {};
}

/// These return whether anything matched.
bool print_all(const Search& wanted, std::span<const protocol::Read> batches, const client::Location& location) {
  SearchPrinter printer(wanted);
  for (const protocol::Read& batch : batches) output::read(batch, printer, {location});
  return printer.has_found();
}

bool print_earliest(const Search& wanted, std::span<const protocol::Read> batches, const client::Location& location) {
  std::vector<streams::Occurrence> occurrences;
  std::vector<output::Spool> lines;
  for (const protocol::Read& batch : batches) {
    FirstMatches matches(wanted);
    for (auto& [info, search] : matches.read(batch, location)) {
      if (!search.found()) continue;
      auto& [line, stamp] = *search.found();
      occurrences.push_back({streams::job_of(info, host_prefix_of(info, location)), stamp.step, stamp.time});
      lines.push_back(std::move(line));
    }
  }
  if (lines.empty()) return false;
  lines[streams::find_earliest(occurrences)].drain([](std::string_view bytes) { output::print(bytes); });
  return true;
}

/// -C is taken first, so -A and -B override it wherever they stand. `-5` is no count here: it is a number to search
/// for.
void add_context(Flags& flags, output::Context& context) {
  const auto take = [&context](bool before, bool after) {
    return [&context, before, after](const std::string& text) {
      const auto lines = flags::parse_number<std::uint64_t>(text);
      if (!lines) throw WrongUsage(streams::quoted(text) + " is not a number of lines");
      context = {before ? *lines : context.before, after ? *lines : context.after, true};
    };
  };
  flags.option("-C,--context", "LINES", take(true, true), "Also print so many lines around each match");
  flags.option("-B,--before-context", "LINES", take(true, false), "So many lines before it");
  flags.option("-A,--after-context", "LINES", take(false, true), "So many lines after it");
}

}  // namespace

int grep(Flags& flags) {
  bool ignore_case = false;
  output::LineSearch::Options options{.colour = output::screen_size() && output::wants_colour()};
  std::optional<text::Regex> regex;
  protocol::List request;
  Patterns hosts;
  flags.toggle("-i,--ignore-case", ignore_case, "Take capitals and small letters as the same");
  flags.toggle("-a,--all", request.every_run, "Search earlier runs too");
  flags.toggle("--first", options.only_first, "Print only the earliest match: by step among ranks, otherwise by time");
  add_context(flags, options.context);
  const auto take_regex = [&](const std::string& text) {
    regex.emplace(text, text::Regex::Options{.ignore_case = ignore_case, .within_lines = true});
  };
  flags.positional("REGEX", take_regex, "In RE2's syntax, which is much as grep -E's").required();
  add_patterns(flags, request.patterns);
  add_hosts(flags, hosts);
  flags.advise("-E", "REGEX is always an extended expression");
  flags.advise("-n", "lines always have their numbers");
  flags.advise("-r", "a PATTERN takes all the streams below it");
  flags.parse();

  const client::Location location = locate(hosts, request.patterns);
  for (const auto& each : client::find_forgotten(request.patterns, location)) output::complain(each.message);
  const std::vector<protocol::Read> batches = batches_of(location.list(request));
  return (options.only_first ? print_earliest : print_all)({*regex, options}, batches, location) ? 0 : 1;
}

}  // namespace perdix::cli
