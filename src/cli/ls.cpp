#include <algorithm>
#include <array>

#include "cli/json.hpp"
#include "cli/output.hpp"
#include "cli/reading.hpp"
#include "protocol/dial.hpp"
#include "text/last_line.hpp"
#include "text/width.hpp"

namespace perdix::cli {
namespace {

using streams::Info;

constexpr std::size_t kTailBytes = 4096;
constexpr std::size_t kLastLineColumns = 80;  // Where there is no screen to fit.
constexpr std::size_t kFewestColumns = 16;

struct LsOptions {
  Patterns patterns;
  bool all = false;
  bool json = false;
};

std::vector<Info> list(const LsOptions& options) {
  protocol::Channel daemon = protocol::connect_or_start(protocol::Instance::from_environment());
  daemon.send(
      protocol::List{options.patterns, options.all, options.all ? std::nullopt : std::optional(kRecentlyEnded)});
  std::vector<Info> streams;
  for (;;) {
    protocol::Message message = daemon.receive(protocol::kAnswerTime);
    if (!std::holds_alternative<Info>(message)) return streams;
    streams.push_back(std::get<Info>(std::move(message)));
  }
}

class TailKeeper final : public Printer {
 public:
  void add(const Info& info) override { by_index_.push_back(&tails_[info.key]); }

  void record(std::size_t stream, const ring::Record& record) override {
    std::string& tail = *by_index_[stream];
    tail += record.text.substr(record.text.size() - std::min(record.text.size(), kTailBytes));
    if (tail.size() > 2 * kTailBytes) tail.erase(0, tail.size() - kTailBytes);
  }

  const std::string& tail(streams::Key key) { return tails_[key]; }

 private:
  std::map<streams::Key, std::string> tails_;
  std::vector<std::string*> by_index_;
};

Json to_json(const Info& info) {
  Json line{{"name", info.definition.name},
            {"run", info.definition.run},
            {"state", info.state()},
            {"exit", nullptr},  // Only a job has an exit status, or asks for attention.
            {"records", info.stored.records},
            {"bytes", info.stored.bytes},
            {"dropped", info.dropped.records},
            {"attention", false},
            {"labels", info.definition.labels},
            {"opened", json_time(info.definition.opened)},
            {"updated", json_time(info.updated)}};
  if (info.ending && !info.ending->reason.empty()) line["reason"] = info.ending->reason;
  return line;
}

void print_table(const std::vector<Info>& streams) {
  protocol::Read request{.last_bytes = kTailBytes, .resume = protocol::Resume{}};
  std::vector<std::array<std::string, 4>> rows{{"NAME", "STATE", "SIZE", "DROPPED"}};
  for (const Info& info : streams) {
    request.resume->bookmarks.push_back({info.key});
    rows.push_back(
        {info.title(), std::string(info.state()), size_text(info.stored.bytes), std::to_string(info.dropped.records)});
  }
  TailKeeper tails;
  read(request, tails);

  std::array<std::size_t, 4> widths{};
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], text::display_width(row[i]));
  }
  const std::optional<terminal::Size> screen = screen_size();
  Output output;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    std::string line;
    for (std::size_t i = 0; i < widths.size(); ++i) {
      const std::string padding(widths[i] - text::display_width(rows[row][i]), ' ');
      line += (i < 2 ? rows[row][i] + padding : padding + rows[row][i]) + "  ";
    }
    const std::size_t used = text::display_width(line);
    const std::size_t room = screen && screen->columns > 0
                                 ? std::max(static_cast<std::size_t>(screen->columns), used + kFewestColumns) - used
                                 : kLastLineColumns;
    line += row == 0 ? "LAST LINE" : text::last_line(tails.tail(streams[row - 1].key), room);
    line.erase(line.find_last_not_of(' ') + 1);
    output.write(line + '\n');
  }
  output.flush();
}

}  // namespace

int ls(Flags& flags) {
  LsOptions options;
  add_patterns(flags, options.patterns);
  flags.toggle("-a,--all", options.all, "Every stream, earlier runs too");
  flags.toggle("--json", options.json, "A JSON object for each stream");
  flags.parse();
  const std::vector<Info> streams = list(options);
  if (options.json) {
    Output output;
    for (const Info& info : streams) output.write(json_line(to_json(info)));
    output.flush();
  } else if (!streams.empty()) {
    print_table(streams);
  }
  return 0;
}

}  // namespace perdix::cli
