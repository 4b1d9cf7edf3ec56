#include "metrics/sheet.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "streams/name.hpp"
#include "utf8/utf8.hpp"

namespace perdix::metrics {
namespace {

// Only data frames have the last two, but a metric's column has one name everywhere.
constexpr std::array kFixedColumns{"stream", "run", "time", "step", "finite", "nans"};

}  // namespace

Sheet::Sheet(const Table& table) {
  for (const Stream& stream : table.streams()) {
    if (!stream.rows.empty()) streams.push_back(&stream);
    rows += stream.rows.size();
  }
  std::ranges::sort(streams, [](const Stream* a, const Stream* b) { return comes_before(*a, *b); });

  std::set<std::string> taken(table.names().begin(), table.names().end());
  for (const std::size_t metric : table.kept()) {
    std::string name = table.names()[metric];
    if (!text::is_utf8(name) || std::ranges::count(kFixedColumns, name) != 0) {
      name = streams::escaped(name);
      while (!taken.insert(name).second) name.insert(0, "metric.");
    }
    columns.push_back({metric, std::move(name)});
  }
}

void Sheet::copy_column(std::size_t column, std::span<Type> types, std::span<std::uint64_t> bits) const {
  std::size_t first = 0;
  for (const Stream* stream : streams) {
    if (const auto found = stream->series.find(columns.at(column).metric); found != stream->series.end()) {
      for (const Point& point : found->second.points()) {
        types[first + point.row] = point.type;
        bits[first + point.row] = point.bits;
      }
    }
    first += stream->rows.size();
  }
}

}  // namespace perdix::metrics
