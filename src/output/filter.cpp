#include "output/filter.hpp"

#include <deque>

#include "output/held.hpp"
#include "text/splicer.hpp"

namespace perdix::output {
namespace {

using Piece = text::Splicer::Piece;

using StoredPlace = std::optional<std::pair<records::Index3, records::Index3>>;

StoredPlace place_of(const records::Record& record) {
  return record.place ? StoredPlace({record.place->block, record.place->thread}) : std::nullopt;
}

class FilteringPrinter final : public ForwardingPrinter {
 public:
  FilteringPrinter(const Filter& filter, Printer& printer) : ForwardingPrinter(printer), filter_(filter) {}

  void add(std::size_t stream, const streams::Info& info) override {
    put(streams_, stream, Stream{.has_screen = info.definition.job == streams::Job::terminal});
    ForwardingPrinter::add(stream, info);
  }

  void record(std::size_t stream, const records::Record& record) override {
    const bool sets_scene = streams_[stream].has_screen && record.time < filter_.earliest && draws_screens();
    std::string scene = sets_scene ? streams_[stream].splicer.held() + std::string(record.text) : "";
    streams_[stream].splicer.feed(record.text, filter_.passes(record),
                                  [this, stream, &record](Piece piece, auto bytes) {
                                    if (piece == Piece::text) streams_[stream].last_kept = record;
                                    pass_on(stream, piece, bytes);
                                  });
    if (!sets_scene) return;
    scene.resize(scene.size() - streams_[stream].splicer.held().size());  // That goes with the next record.
    set_scene(stream, scene);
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
      const auto& [splicer, last, has_screen] = streams_[i];
      hold(held[i], "splicer", splicer.held(), splicer, last.time, last.level, last.role, place_of(last));
    }
  }

  void resume(HeldByStream& held) override {
    ForwardingPrinter::resume(held);
    for (std::size_t i = 0; i < streams_.size(); ++i) {
      auto& [splicer, last, has_screen] = streams_[i];
      StoredPlace place;
      take_back(held[i], "splicer", splicer, last.time, last.level, last.role, place);
      if (place) last.place = {place->first, place->second};
    }
  }

 private:
  struct Stream {
    text::Splicer splicer;
    records::Record last_kept{};  // Lends its time, level and role to what the splicer adds. Its text is not kept.
    bool has_screen = false;
  };

  void pass_on(std::size_t stream, Piece piece, std::string_view bytes) {
    records::Record record = streams_[stream].last_kept;
    record.text = bytes;
    if (piece != Piece::text) {  // Its token and its values have been passed on already.
      record.token.reset();
      record.kind = nullptr;
    }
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

}  // namespace perdix::output
