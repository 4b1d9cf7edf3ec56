#include "cli/filter.hpp"

#include <deque>

#include "text/sieve.hpp"

namespace perdix::cli {
namespace {

using Piece = text::Sieve::Piece;

class FilteringPrinter final : public Printer {
 public:
  FilteringPrinter(const Filter& filter, Printer& printer) : filter_(filter), printer_(printer) {}

  void add(const streams::Info& info) override {
    streams_.emplace_back();
    printer_.add(info);
  }

  void start(std::size_t stream, streams::Position position) override { printer_.start(stream, position); }

  void record(std::size_t stream, const ring::Record& record) override {
    streams_[stream].sieve.feed(record.text, filter_.passes(record), [this, stream, &record](Piece piece, auto bytes) {
      if (piece == Piece::text) streams_[stream].last_kept = record;
      pass_on(stream, piece, bytes);
    });
  }

  void checkpoint(std::size_t stream, const streams::Checkpoint& checkpoint) override {
    printer_.checkpoint(stream, checkpoint);
  }

  void gap(std::size_t stream, const streams::Gap& gap) override { printer_.gap(stream, gap); }

  void end(std::size_t stream, const streams::Ending& ending) override {
    finish_stream(stream);
    printer_.end(stream, ending);
  }

  os::Timeout idle() override { return printer_.idle(); }
  void flush() override { printer_.flush(); }
  void resize(terminal::Size size) override { printer_.resize(size); }

  void finish() override {
    for (std::size_t stream = 0; stream < streams_.size(); ++stream) finish_stream(stream);
    printer_.finish();
  }

 private:
  struct Stream {
    text::Sieve sieve;
    ring::Record last_kept{};  // Lends its time, level and role to what the sieve adds. Its text is not kept.
  };

  void pass_on(std::size_t stream, Piece piece, std::string_view bytes) {
    ring::Record record = streams_[stream].last_kept;
    record.text = bytes;
    if (piece == Piece::mending) {
      printer_.mend(stream, record);
    } else {
      printer_.record(stream, record);
    }
  }

  void finish_stream(std::size_t stream) {
    streams_[stream].sieve.finish([this, stream](Piece piece, auto bytes) { pass_on(stream, piece, bytes); });
  }

  Filter filter_;
  Printer& printer_;
  std::deque<Stream> streams_;
};

}  // namespace

std::unique_ptr<Printer> make_filtering_printer(const Filter& filter, Printer& printer) {
  return std::make_unique<FilteringPrinter>(filter, printer);
}

}  // namespace perdix::cli
