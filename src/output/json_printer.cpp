#include <array>
#include <vector>

#include "output/held.hpp"
#include "output/json.hpp"
#include "output/output.hpp"
#include "output/printer.hpp"
#include "utf8/utf8.hpp"

namespace perdix::output {
namespace {

constexpr std::array kRoles{"", "system", "user", "assistant"};

class JsonPrinter final : public Printer {
 public:
  explicit JsonPrinter(Output output) : output_(std::move(output)) {}

  void add(std::size_t stream, const streams::Info& info) override { put(streams_, stream, Stream{info}); }

  void record(std::size_t stream, const records::Record& record) override {
    Stream& state = streams_[stream];
    std::string text;
    state.repair.feed(record.text, text);
    state.time = record.time;
    Json line = line_of(state, text);
    line["level"] = streams::kLevelNames.at(static_cast<std::size_t>(record.level));
    if (record.role != Role::none) line["role"] = kRoles.at(static_cast<std::size_t>(record.role));
    if (record.place) {
      line["block"] = record.place->block;
      line["thread"] = record.place->thread;
    }
    if (const format::Site* site = record.site()) {
      line["file"] = site->file;
      line["line"] = site->line;
    }
    if (record.is_early) line["early"] = true;
    if (record.token) line["token"] = *record.token;
    for (const Value& value : record.values()) line["values"].push_back(json_value(value));
    for (const Metric& metric : record.metrics()) line["metrics"][metric.name] = json_value(metric.value);
    output_.write(json_line(line));
  }

  // Records stand apart here, and only those that were written are shown.
  void mend(std::size_t /*stream*/, const records::Record& /*mending*/) override {}

  void gap(std::size_t stream, const streams::Gap& gap) override {
    if (gap.reason == streams::kEarlyNotice) return;  // Each record says so itself.
    Json line = line_of(streams_[stream]);
    line["gap"] = json_gap(gap);
    output_.write(json_line(line));
  }

  void end(std::size_t stream, const streams::Ending& ending) override {
    print_cut_character(streams_[stream]);
    if (ending.reason.empty()) return;
    flush();
    complain(streams_[stream].info.title() + ": " + describe(ending));
  }

  void flush() override { output_.flush(); }

  void finish() override {
    for (Stream& stream : streams_) print_cut_character(stream);
    flush();
  }

  void keep(HeldByStream& held) override {
    for (std::size_t i = 0; i < streams_.size(); ++i) {
      const Stream& stream = streams_[i];
      if (stream.repair.in_character()) hold(held[i], "character", stream.repair.held(), stream.repair, stream.time);
    }
  }

  void resume(HeldByStream& held) override {
    for (std::size_t i = 0; i < streams_.size(); ++i)
      take_back(held[i], "character", streams_[i].repair, streams_[i].time);
  }

 private:
  struct Stream {
    streams::Info info;
    text::Utf8Repair repair;
    detail::u64 time = 0;
  };

  static Json line_of(const Stream& stream) {
    return {{"stream", stream.info.definition.name}, {"run", stream.info.definition.run}};
  }

  static Json line_of(const Stream& stream, const std::string& text) {
    Json line = line_of(stream);
    line["time"] = json_time(stream.time);
    line["text"] = text;
    return line;
  }

  void print_cut_character(Stream& stream) {
    std::string text;
    stream.repair.finish(text);
    if (!text.empty()) output_.write(json_line(line_of(stream, text)));
  }

  std::vector<Stream> streams_;
  Output output_;
};

}  // namespace

std::unique_ptr<Printer> make_json_printer(Output output) { return std::make_unique<JsonPrinter>(std::move(output)); }

}  // namespace perdix::output
