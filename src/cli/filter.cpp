#include "cli/filter.hpp"

#include <deque>

#include "cli/held.hpp"
#include "text/splicer.hpp"

namespace perdix::cli {
namespace {

using Piece = text::Splicer::Piece;

class FilteringPrinter final : public ForwardingPrinter {
 public:
  FilteringPrinter(const Filter& filter, Printer& printer) : ForwardingPrinter(printer), filter_(filter) {}

  void add(std::size_t stream, const streams::Info& info) override {
    put(streams_, stream, Stream{});
    ForwardingPrinter::add(stream, info);
  }

  void record(std::size_t stream, const ring::Record& record) override {
    streams_[stream].splicer.feed(record.text, filter_.passes(record),
                                  [this, stream, &record](Piece piece, auto bytes) {
                                    if (piece == Piece::text) streams_[stream].last_kept = record;
                                    pass_on(stream, piece, bytes);
                                  });
  }

  void end(std::size_t stream, const streams::Ending& ending) override {
    finish_stream(stream);
    ForwardingPrinter::end(stream, ending);
  }

  void finish() override {
    for (std::size_t stream = 0; stream < streams_.size(); ++stream) finish_stream(stream);
    ForwardingPrinter::finish();
  }

  void keep(HeldByStream& held) override {
    ForwardingPrinter::keep(held);
    for (std::size_t i = 0; i < streams_.size(); ++i) {
      hold(held[i], "sieve", streams_[i].splicer.held(), streams_[i].splicer, streams_[i].last_kept);
    }
  }

  void resume(HeldByStream& held) override {
    ForwardingPrinter::resume(held);
    for (std::size_t i = 0; i < streams_.size(); ++i)
      take_back(held[i], "sieve", streams_[i].splicer, streams_[i].last_kept);
  }

 private:
  struct Stream {
    text::Splicer splicer;
    ring::Record last_kept{};  // Lends its time, level and role to what the splicer adds. Its text is not kept.
  };

  void pass_on(std::size_t stream, Piece piece, std::string_view bytes) {
    ring::Record record = streams_[stream].last_kept;
    record.text = bytes;
    if (piece != Piece::text) record.token.reset();  // It has been passed on already.
    if (piece == Piece::mending) {
      ForwardingPrinter::mend(stream, record);
    } else {
      ForwardingPrinter::record(stream, record);
    }
  }

  void finish_stream(std::size_t stream) {
    streams_[stream].splicer.finish([this, stream](Piece piece, auto bytes) { pass_on(stream, piece, bytes); });
  }

  Filter filter_;
  std::deque<Stream> streams_;
};

}  // namespace

std::unique_ptr<Printer> make_filtering_printer(const Filter& filter, Printer& printer) {
  return std::make_unique<FilteringPrinter>(filter, printer);
}

}  // namespace perdix::cli
