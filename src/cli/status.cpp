#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "cli/commands.hpp"
#include "output/json.hpp"
#include "output/output.hpp"
#include "protocol/dial.hpp"
#include "streams/name.hpp"

namespace perdix::cli {
namespace {

using protocol::Metric;

/// With no exponent, and no point if it is whole.
std::string decimal(double value) {
  std::array<char, 64> digits{};
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), value, std::chars_format::fixed).ptr};
}

std::string to_prometheus(const std::vector<Metric>& metrics) {
  std::string text;
  for (const auto& [name, help, label, samples] : metrics) {
    text.append("# HELP ").append(name).append(" ").append(help).append("\n");
    text.append("# TYPE ").append(name).append(name.ends_with("_total") ? " counter\n" : " gauge\n");
    for (const auto& [kind, value] : samples) {
      text.append(name);
      if (!label.empty()) text.append("{").append(label).append("=\"").append(kind).append("\"}");
      text.append(" ").append(decimal(value)).append("\n");
    }
  }
  return text;
}

output::Json to_json(const std::vector<Metric>& metrics) {
  output::Json all = output::Json::object();
  for (const Metric& metric : metrics) {
    for (const auto& [kind, value] : metric.samples) {
      (metric.label.empty() ? all[metric.name] : all[metric.name][kind]) = output::Json::parse(decimal(value));
    }
  }
  return all;
}

output::Json to_json(const protocol::Status& status) {
  return {{"pid", status.pid},
          {"version", status.version},
          {"started", output::json_time(status.started)},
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
          {"refused_peers", status.refused_peers},
          {"metrics", to_json(status.metrics)}};
}

std::string to_lines(const protocol::Status& status) {
  const auto amount = [](streams::Count count) {
    return streams::counted(count.records, "record") + ", " + output::size_text(count.bytes);
  };
  std::string text;
  const auto add = [&text](std::string label, const std::string& value) {
    label.resize(15, ' ');
    text += label + value + '\n';
  };
  add("pid", std::to_string(status.pid));
  add("version", status.version);
  add("socket", streams::escaped(status.socket));
  add("history", streams::escaped(status.history) + " (" + output::size_text(status.history_bytes) + ")");
  add("producers", std::to_string(status.producers));
  add("clients", std::to_string(status.clients));
  add("streams", std::to_string(status.streams) + " (" + std::to_string(status.live_streams) + " live)");
  add("stored", amount(status.stored));
  add("dropped", amount(status.dropped));
  add("failed writes", std::to_string(status.failed_writes));
  add("refused peers", std::to_string(status.refused_peers));

  const auto sum = [&status](const std::string& name) {
    double total = 0;
    if (const auto metric = std::ranges::find(status.metrics, "perdix_" + name, &Metric::name);
        metric != status.metrics.end()) {
      for (const auto& [kind, value] : metric->samples) total += value;
    }
    return total;
  };
  const auto whole = [&](const std::string& name) { return static_cast<detail::u64>(sum(name)); };
  const auto seconds = [&](const std::string& name) { return decimal(std::round(sum(name) * 10) / 10) + " s"; };
  const auto stalls = [&](const std::string& of) {
    return decimal(sum(of + "_stalls_total")) + " (" + seconds(of + "_stall_seconds_total") + ")";
  };
  add("expired", amount({whole("expired_records_total"), whole("expired_bytes_total")}));
  add("client gaps",
      decimal(sum("client_gaps_total")) + " (" + output::size_text(whole("client_missed_bytes_total")) + ")");
  add("ring stalls", stalls("ring") + (sum("full_rings") != 0 ? "; " + decimal(sum("full_rings")) + " full now" : ""));
  add("drain stalls",
      stalls("drain") + (sum("drain_stuck_seconds") != 0 ? "; stuck for " + seconds("drain_stuck_seconds") : ""));
  add("lag", output::size_text(whole("ring_lag_bytes")) + " in rings, " + seconds("sync_lag_seconds") + " unsynced, " +
                 output::size_text(whole("client_lag_max_bytes")) + " for the slowest client");
  return text;
}

}  // namespace

int status(Flags& flags) {
  bool json = false;
  bool prometheus = false;
  Flag& as_json = flags.toggle("--json", json, "As one JSON object");
  flags.toggle("--prometheus", prometheus, "As metrics in Prometheus's text format").excludes(as_json);
  flags.parse();
  std::optional<protocol::Channel> daemon = protocol::connect_if_running(protocol::Instance::from_environment());
  if (!daemon) throw Error("perdixd is not running; any other command starts it");
  daemon->send(protocol::GetStatus{});
  const auto answer = daemon->expect<protocol::Status>(protocol::kAnswerTime);
  if (prometheus) {
    output::print(to_prometheus(answer.metrics));
  } else {
    output::print(json ? output::json_line(to_json(answer)) : to_lines(answer));
  }
  return 0;
}

}  // namespace perdix::cli
