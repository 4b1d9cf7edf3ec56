#include "reader/table_reader.hpp"

#include "client/listing.hpp"
#include "os/clock.hpp"

namespace perdix::reader {

TableReader::TableReader(const protocol::Read& request, const client::Location& location,
                         std::vector<std::string> chosen)
    : table_(std::move(chosen)), reader_(request, location) {
  reader_.decode_into(*this, {.makes_text = false});
  for (client::Forgotten& each : client::find_forgotten(request.patterns, location)) {
    table_.add_forgotten(std::move(each.message));
  }
  // So that a pattern that matches nothing is refused here.
  const std::optional<protocol::Message> first = reader_.next(os::Clock::now() + protocol::kAnswerTime);
  if (!first) throw protocol::NoAnswer();
  reader_.decode(*first);
}

bool TableReader::read_some(std::chrono::nanoseconds time) {
  const auto deadline = os::Clock::now() + time;
  while (reader_.step()) {
    if (!reader_.is_done() && os::Clock::now() >= deadline) return true;
  }
  return false;
}

void TableReader::read_all() {
  while (const std::optional<protocol::Message> message = reader_.next()) reader_.decode(*message);
}

}  // namespace perdix::reader
