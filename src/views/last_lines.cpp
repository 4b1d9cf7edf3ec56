#include "views/last_lines.hpp"

#include <algorithm>
#include <map>
#include <memory>

#include "client/reader.hpp"
#include "os/clock.hpp"
#include "overview/overview.hpp"
#include "text/sanitizer.hpp"

namespace perdix::views {
namespace {

using overview::Board;
using overview::Overview;

/// Each stream has a board of its own for as long as it is read, so that a long list takes little memory.
class LastLineReader final : public client::Consumer {
 public:
  explicit LastLineReader(std::uint64_t bytes) : bytes_(bytes) {}

  void add(std::size_t /*stream*/, const streams::Info& info) override { streams_.push_back({info}); }
  void start(std::size_t stream, streams::Position position) override {
    Stream& read = streams_[stream];
    const Board::Options options{.timeline = {.merged = true, .max_lines = 1, .max_memory = 1},
                                 .max_ended = 1,
                                 .earlier_bytes = bytes_,
                                 .all_earlier_bytes = bytes_};
    read.board = std::make_unique<Board>(options, highlighter_, ~overview::Time{0});
    read.board->add(read.info);
    read.board->start(read.info.key, position.before.bytes);
  }
  void record(std::size_t stream, const records::Record& record) override {
    const Stream& read = streams_[stream];
    if (!read.board) return;
    read.board->write(read.info.key, record.text, record.time, record.level, record.role, record.stored_bytes);
  }
  void checkpoint(std::size_t stream, const streams::Checkpoint& checkpoint) override {
    if (const Stream& read = streams_[stream]; read.board) read.board->checkpoint(read.info.key, checkpoint);
  }
  void gap(std::size_t stream, const streams::Gap& gap) override {
    if (const Stream& read = streams_[stream]; read.board) read.board->gap(read.info.key, gap);
  }
  void end(std::size_t stream, const streams::Ending& ending) override {
    if (const Stream& read = streams_[stream]; read.board) read.board->end(read.info.key, ending);
    conclude(streams_[stream]);
  }

  std::map<streams::Key, std::string> finish() {
    for (Stream& read : streams_) conclude(read);
    return std::move(lines_);
  }

 private:
  struct Stream {
    streams::Info info;
    std::unique_ptr<Board> board;
  };

  void conclude(Stream& read) {
    const std::unique_ptr<Board> board = std::move(read.board);
    const overview::Stream* const stream = board ? board->find(read.info.key) : nullptr;
    if (stream == nullptr) return;
    board->flush();
    const overview::Entry* const latest = stream->lines.latest();
    std::string line = overview::call_text(*stream);
    if (line.empty() && latest != nullptr) line = text::printable(latest->text());
    line.erase(line.find_last_not_of(' ') + 1);
    lines_[read.info.key] = std::move(line);
  }

  std::uint64_t bytes_;
  overview::Highlighter highlighter_{{}};
  std::vector<Stream> streams_;
  std::map<streams::Key, std::string> lines_;
};

}  // namespace

std::vector<std::string> read_last_lines(const std::vector<streams::Info>& streams, const client::Location& location) {
  protocol::Read request = client::read_of(streams);
  request.last_bytes = Board::share_of(Overview::kEarlierBytes, Overview::kAllEarlierBytes, streams.size());
  LastLineReader consumer(*request.last_bytes);
  client::Reader reader(request, location);
  reader.decode_into(consumer);
  reader.read_all();
  std::map<streams::Key, std::string> found = consumer.finish();
  std::vector<std::string> lines;
  lines.reserve(streams.size());
  for (const streams::Info& info : streams) lines.push_back(std::move(found[info.key]));
  return lines;
}

}  // namespace perdix::views
