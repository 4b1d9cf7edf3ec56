#include <nlohmann/json.hpp>

#include "bench/harness/report.hpp"

namespace perdix::bench {
namespace {

using Json = nlohmann::ordered_json;

Json json_of(const Figure& figure) {
  constexpr const char* kUnits[] = {"records/s", "bytes/s", "seconds", "bytes", "count"};
  const auto& [subject, unit, spread] = figure;
  Json json;
  json["name"] = subject.name;
  if (!subject.source.empty()) json["source"] = subject.source;
  if (subject.record_bytes != 0) json["record_bytes"] = subject.record_bytes;
  if (subject.percentile != 0) json["percentile"] = subject.percentile;
  json["unit"] = kUnits[static_cast<int>(unit)];
  json["median"] = spread.median;
  json["min"] = spread.least;
  json["max"] = spread.most;
  json["trials"] = spread.trials;
  return json;
}

Json json_of(const Target& target) {
  constexpr const char* kSides[] = {"at_least", "at_most", "under"};
  Json json;
  json["name"] = target.name;
  json[kSides[static_cast<int>(target.side)]] = target.limit;
  json["unit"] = target.unit;
  json["value"] = target.value ? Json(*target.value) : Json();
  json["verdict"] = target.verdict();
  return json;
}

}  // namespace

std::string as_json(const Report& report) {
  const Machine& machine = report.machine;
  Json json;
  json["cpu"] = machine.cpu;
  json["cores"] = machine.cores;
  json["host_writers"] = machine.host_writers;
  json["gpu"] = machine.gpu.empty() ? Json() : Json(machine.gpu);
  json["kernel_writers"] = machine.kernel_writers;
  json["quick"] = report.quick;
  json["left_out"] = report.left_out;
  json["figures"] = Json::array();
  for (const Figure& figure : report.figures) json["figures"].push_back(json_of(figure));
  for (const Target& target : targets_of(report)) json["targets"].push_back(json_of(target));
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace perdix::bench
