#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/output.hpp"
#include "protocol/dial.hpp"

namespace perdix::cli {
namespace {

Json to_json(const protocol::Status& status) {
  return {{"pid", status.pid},
          {"version", status.version},
          {"started", json_time(status.started)},
          {"socket", status.socket},
          {"history", status.history},
          {"producers", status.producers},
          {"clients", status.clients},
          {"streams", status.streams},
          {"live_streams", status.live_streams},
          {"history_bytes", status.history_bytes},
          {"records", status.stored.records},
          {"bytes", status.stored.bytes},
          {"dropped_records", status.dropped.records},
          {"dropped_bytes", status.dropped.bytes},
          {"failed_writes", status.failed_writes},
          {"refused_peers", status.refused_peers}};
}

std::string to_lines(const protocol::Status& status) {
  const auto amount = [](streams::Count count) {
    return streams::counted(count.records, "record") + ", " + size_text(count.bytes);
  };
  std::string text;
  const auto add = [&text](std::string label, const std::string& value) {
    label.resize(15, ' ');
    text += label + value + '\n';
  };
  add("pid", std::to_string(status.pid));
  add("version", status.version);
  add("socket", status.socket);
  add("history", status.history + " (" + size_text(status.history_bytes) + ")");
  add("producers", std::to_string(status.producers));
  add("clients", std::to_string(status.clients));
  add("streams", std::to_string(status.streams) + " (" + std::to_string(status.live_streams) + " live)");
  add("stored", amount(status.stored));
  add("dropped", amount(status.dropped));
  add("failed writes", std::to_string(status.failed_writes));
  add("refused peers", std::to_string(status.refused_peers));
  return text;
}

}  // namespace

int status(Flags& flags) {
  bool json = false;
  flags.toggle("--json", json, "As one JSON object");
  flags.parse();
  std::optional<protocol::Channel> daemon = protocol::connect_if_running(protocol::Instance::from_environment());
  if (!daemon) throw Error("perdixd is not running; any other command starts it");
  daemon->send(protocol::GetStatus{});
  const auto answer = daemon->expect<protocol::Status>(protocol::kAnswerTime);
  print(json ? json_line(to_json(answer)) : to_lines(answer));
  return 0;
}

}  // namespace perdix::cli
