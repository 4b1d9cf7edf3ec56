#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "client/reader.hpp"
#include "metrics/table.hpp"

namespace perdix::reader {

/// Fills a table with the metrics of the streams that match.
class TableReader final : private client::Consumer {
 public:
  /// It cannot follow for ever. `chosen` is as Table takes it. Throws an Error if a pattern matches nothing.
  TableReader(const protocol::Read& request, const client::Location& location, std::vector<std::string> chosen = {});

  /// Takes what is at hand, for about this long at most. False if there is no more for now.
  bool read_some(std::chrono::nanoseconds time);
  void read_all();
  std::vector<std::string> take_notices() { return reader_.take_notices(); }

  /// For what to wait for, and whether it is done.
  const client::Reader& reader() const { return reader_; }
  const metrics::Table& table() const { return table_; }

 private:
  void add(std::size_t /*stream*/, const streams::Info& info) override { table_.add_stream(info); }
  void record(std::size_t stream, const records::Record& record) override {
    table_.add_record(stream, record.time, record.metrics());
  }
  void gap(std::size_t stream, const streams::Gap& gap) override { table_.add_gap(stream, gap); }
  void end(std::size_t stream, const streams::Ending& ending) override { table_.end_stream(stream, ending); }

  metrics::Table table_;
  client::Reader reader_;
};

}  // namespace perdix::reader
