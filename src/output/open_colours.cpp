#include "output/open_colours.hpp"

#include <algorithm>

#include "client/reader.hpp"

namespace perdix::output {
namespace {

// A job has a checkpoint within the first reach, and most coloured logs a reset.
constexpr detail::u64 kFirstReach = 2 * streams::kCheckpointBytes;
constexpr detail::u64 kReachGrowth = 32;
constexpr detail::u64 kMaxReachOfAll = detail::u64{64} << 20;
constexpr std::size_t kUsualEscapeBytes = 16;

/// Feeds each stream's pen with what lies before its place.
class PenFinder final : private client::Consumer {
 public:
  struct Stream {
    streams::Key key;
    Pen pen;
    bool is_whole = false;  // It was read from its start.
  };

  std::vector<Stream>& read(std::map<streams::Key, streams::Position> places, detail::u64 last_bytes,
                            const client::Location& location) {
    protocol::Read request{.last_bytes = last_bytes, .resume = protocol::Resume{}};
    for (const auto& [key, position] : places) request.resume->bookmarks.push_back({key});
    client::Reader reader(request, location);
    reader.decode_into(*this);
    while (!places.empty()) {
      const std::optional<protocol::Message> message = reader.next();
      if (!message) break;
      if (const auto* event = std::get_if<streams::Event>(&*message)) {
        const auto place = places.find(event->key);
        if (place == places.end()) continue;
        if (event->at.chunk >= place->second.chunk) {
          places.erase(place);
          continue;
        }
      }
      reader.decode(*message);
    }
    reader.merger().finish();
    return streams_;
  }

 private:
  void add(std::size_t /*stream*/, const streams::Info& info) override { streams_.push_back({info.key}); }
  void start(std::size_t stream, streams::Position at) override { streams_[stream].is_whole = at.chunk == 0; }
  void record(std::size_t stream, const records::Record& record) override { streams_[stream].pen.feed(record.text); }
  bool takes_joined_records() const override { return true; }
  void checkpoint(std::size_t stream, const streams::Checkpoint& checkpoint) override {
    streams_[stream].pen.take(checkpoint);
  }

  std::vector<Stream> streams_;
};

}  // namespace

void Pen::feed(std::string_view bytes) {
  // A sequence starts with `ESC [`, or with the one character that is short for those.
  std::string_view from_escape = bytes;
  while (!bytes.empty()) {
    if (!parser_.in_escape()) {
      if (from_escape.size() >= bytes.size()) from_escape = bytes.substr(std::min(bytes.size(), bytes.find('\x1b')));
      const std::string_view text = bytes.substr(0, bytes.size() - from_escape.size());
      bytes.remove_prefix(std::min(text.size(), text.find("\u009b")));
    }
    const std::string_view piece = bytes.substr(0, kUsualEscapeBytes);
    parser_.feed(piece, *this);
    bytes.remove_prefix(piece.size());
  }
}

void Pen::take(const streams::Checkpoint& checkpoint) {
  if (checkpoint.columns == 0) return;
  Pen replayed;
  replayed.feed(checkpoint.modes);
  style_ = replayed.style_;
  is_sure_ = true;
}

std::string Pen::escapes() const {
  std::string escapes;
  text::append_style_change({}, style_, escapes);
  return parser_.in_escape() ? escapes + parser_.unfinished() : escapes;
}

void Pen::on_sequence(const text::ControlSequence& sequence) {
  if (!sequence.standard() || sequence.command != 'm') return;
  style_.apply(sequence.parameters);
  is_sure_ = is_sure_ || sequence.number(0) == 0;
}

std::map<streams::Key, Pen> find_pens(const std::vector<protocol::Bookmark>& places, detail::u64 last_bytes,
                                      const client::Location& location) {
  std::map<streams::Key, streams::Position> unsure;
  for (const auto& [key, position] : places) {
    if (position.chunk != 0) unsure[key] = position;
  }
  std::map<streams::Key, Pen> pens;
  for (detail::u64 reach = 0; !unsure.empty();) {
    const detail::u64 further = std::max(kFirstReach, std::min(reach * kReachGrowth, kMaxReachOfAll / unsure.size()));
    if (further <= reach) break;
    reach = further;
    PenFinder finder;
    for (auto& [key, pen, is_whole] : finder.read(unsure, last_bytes + reach, location)) {
      if (is_whole || pen.is_sure()) unsure.erase(key);
      pens[key] = std::move(pen);
    }
  }
  return pens;
}

}  // namespace perdix::output
