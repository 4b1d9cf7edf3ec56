#include <fmt/format.h>

#include "bench/harness/report.hpp"

namespace perdix::bench {
namespace {

struct Scale {
  double divisor;
  const char* name;
};

Scale scale_of(Unit unit, double value) {
  switch (unit) {
    case Unit::records_per_second: return {1e6, "M records/s"};
    case Unit::bytes_per_second: return value < 5e8 ? Scale{1e6, "MB/s"} : Scale{1e9, "GB/s"};
    case Unit::seconds: return value < 2e-3 ? Scale{1e-6, "us"} : Scale{1e-3, "ms"};
    case Unit::count: return {1, ""};
    default: return {1 << 20, "MiB"};
  }
}

/// Three figures, or all those before the point.
std::string rounded(double value) { return fmt::format("{:.{}f}", value, value >= 100 ? 0 : (value >= 10 ? 1 : 2)); }

std::string row(const std::string& name, const std::string& source, const std::string& size, const std::string& median,
                const std::string& unit, const std::string& spread, const std::string& payload) {
  std::string line =
      fmt::format("{:<22} {:<6} {:>6} {:>8} {:<11}  {:<16} {}", name, source, size, median, unit, spread, payload);
  line.erase(line.find_last_not_of(' ') + 1);
  return line + '\n';
}

std::string row(const Figure& figure) {
  const auto& [subject, unit, spread] = figure;
  const Scale scale = scale_of(unit, spread.median);
  const bool has_payload = unit == Unit::records_per_second && subject.record_bytes != 0;
  return row(subject.name + (subject.percentile != 0 ? fmt::format(" p{}", subject.percentile) : ""), subject.source,
             subject.record_bytes != 0 ? fmt::format("{} B", subject.record_bytes) : "",
             rounded(spread.median / scale.divisor), scale.name,
             rounded(spread.least / scale.divisor) + " - " + rounded(spread.most / scale.divisor),
             has_payload ? rounded(spread.median * subject.record_bytes / 1e9) + " GB/s" : "");
}

std::string row(const Target& target) {
  constexpr const char* kSides[] = {"at least", "at most", "under"};
  const std::string limit = fmt::format("{} {} {}", kSides[static_cast<int>(target.side)], target.limit, target.unit);
  return fmt::format("{:<28} {:<26} {:>8}  {}\n", target.description, limit, target.value ? rounded(*target.value) : "",
                     target.verdict());
}

}  // namespace

std::string as_table(const Report& report) {
  const Machine& machine = report.machine;
  std::string text = fmt::format("CPU: {}; cores: {}; writers: {}\n", machine.cpu, machine.cores, machine.host_writers);
  if (!machine.gpu.empty()) text += fmt::format("GPU: {}; writers: {}\n", machine.gpu, machine.kernel_writers);
  if (report.quick) text += "A quick run: few and short trials.\n";
  for (const std::string& each : report.left_out) text += "Left out: " + each + '\n';

  text += '\n' + row("figure", "from", "record", "median", "", "least - most", "payload");
  for (const Figure& figure : report.figures) text += row(figure);
  text += '\n';
  for (const Target& target : targets_of(report)) text += row(target);
  return text;
}

}  // namespace perdix::bench
