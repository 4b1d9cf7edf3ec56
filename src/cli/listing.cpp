#include "cli/listing.hpp"

#include <algorithm>
#include <map>

#include "cli/archive.hpp"
#include "cli/reading.hpp"
#include "protocol/dial.hpp"

namespace perdix::cli {
namespace {

using streams::Info;

constexpr std::size_t kTailBytes = 4096;

class TailKeeper final : public Printer {
 public:
  void add(std::size_t /*stream*/, const Info& info) override { by_index_.push_back(&tails_[info.key]); }

  void record(std::size_t stream, const ring::Record& record) override {
    std::string& tail = *by_index_[stream];
    tail += record.text.substr(record.text.size() - std::min(record.text.size(), kTailBytes));
    if (tail.size() > 2 * kTailBytes) tail.erase(0, tail.size() - kTailBytes);
  }

  std::string take(streams::Key key) { return std::move(tails_[key]); }

 private:
  std::map<streams::Key, std::string> tails_;
  std::vector<std::string*> by_index_;
};

}  // namespace

std::vector<Info> list_streams(const protocol::List& request, const Archive* archive) {
  if (archive != nullptr) return archive->list(request);
  std::vector<Info> streams;
  protocol::converse(protocol::Instance::from_environment(),
                     [&](protocol::Channel& daemon) { streams = list_streams(request, daemon); });
  return streams;
}

std::vector<Info> list_streams(const protocol::List& request, protocol::Channel& daemon, os::Timeout patience) {
  daemon.send(request);
  std::vector<Info> streams;
  for (;;) {
    protocol::Message message = daemon.receive(patience);
    if (!std::holds_alternative<Info>(message)) return streams;
    streams.push_back(std::get<Info>(std::move(message)));
  }
}

std::vector<std::string> read_tails(const std::vector<Info>& streams, const Archive* archive) {
  protocol::Read request{.last_bytes = kTailBytes, .resume = protocol::Resume{}};
  for (const Info& info : streams) request.resume->bookmarks.push_back({info.key});
  TailKeeper keeper;
  read(request, keeper, nullptr, {}, archive);
  std::vector<std::string> tails;
  tails.reserve(streams.size());
  for (const Info& info : streams) tails.push_back(keeper.take(info.key));
  return tails;
}

}  // namespace perdix::cli
