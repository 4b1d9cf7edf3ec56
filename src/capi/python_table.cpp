// The table behind `to_pandas`. As in python.cpp, none of this is stable. python/perdix/_table.py has the other side.
#include "capi/boundary.hpp"
#include "client/reader.hpp"
#include "metrics/sheet.hpp"
#include "reader/table_reader.hpp"

namespace perdix::capi {

// NOLINTBEGIN(misc-use-internal-linkage): exported functions take these.
struct PythonTable {
  reader::TableReader source;
  // Once it has been read.
  std::optional<metrics::Sheet> sheet;
  std::vector<std::string> gaps;
};

enum class TableList : int { streams, columns, gaps };

struct TableItem {
  const char* text;
  size_t length;
  size_t run;  // With `rows`, only of a stream.
  size_t rows;
};
// NOLINTEND(misc-use-internal-linkage)

extern "C" {

perdix_status perdix_python_table_open(const char* const* patterns, size_t pattern_count,
                                       const perdix_read_options* options, PythonTable** table) {
  return guarded([&] {
    PythonTable*& made = place_for(table, "table");
    const protocol::Read request{.patterns = given_strings(patterns, pattern_count, "patterns"),
                                 .may_be_empty = pattern_count == 0,
                                 .follow = static_cast<protocol::Follow>(options->follow)};
    made = new PythonTable{
        {request, client::Location(given_strings(options->hosts, options->host_count, "hosts"), request.follow)}};
  });
}

/// Reads or waits for a moment only, since Python sees to its signals between calls.
perdix_status perdix_python_table_read(PythonTable* table, int* is_done) {
  return guarded([&] {
    constexpr std::chrono::milliseconds kMoment{50};
    const client::Reader& reader = table->source.reader();
    if (!table->source.read_some(kMoment) && !reader.is_done()) {
      os::wait_for(reader.waiting().fd, POLLIN, os::sooner(kMoment, reader.timeout()));
    }
    *is_done = reader.is_done() ? 1 : 0;
    if (!reader.is_done()) return;
    table->sheet.emplace(table->source.table());
    table->gaps = table->source.table().gap_messages();
  });
}

/// 0 past the list's end.
int perdix_python_table_item(const PythonTable* table, TableList list, size_t index, TableItem* item) {
  const auto give_item = [item](const std::string& text, size_t run = 0, size_t rows = 0) {
    *item = {text.c_str(), text.size(), run, rows};
    return 1;
  };
  const metrics::Sheet& sheet = *table->sheet;
  if (list == TableList::gaps) return index < table->gaps.size() ? give_item(table->gaps[index]) : 0;
  if (list == TableList::columns) return index < sheet.columns.size() ? give_item(sheet.columns[index].name) : 0;
  if (index >= sheet.streams.size()) return 0;
  return give_item(sheet.streams[index]->name, sheet.streams[index]->run, sheet.streams[index]->rows.size());
}

/// Each array has an element for each row, here and below.
void perdix_python_table_rows(const PythonTable* table, uint64_t* times, int64_t* steps) {
  for (const metrics::Stream* stream : table->sheet->streams) {
    for (const metrics::Row& row : stream->rows) {
      *times++ = row.time;
      *steps++ = row.step;
    }
  }
}

perdix_status perdix_python_table_column(const PythonTable* table, size_t column, metrics::Type* types,
                                         uint64_t* bits) {
  return guarded([&] { table->sheet->copy_column(column, {types, table->sheet->rows}, {bits, table->sheet->rows}); });
}

void perdix_python_table_free(PythonTable* table) { delete table; }

}  // extern "C"
}  // namespace perdix::capi
