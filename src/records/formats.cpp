#include "records/formats.hpp"

#include <utility>

namespace perdix::records {
namespace {

// No chunk has more in definition frames. A parsed format can be twenty times as large.
constexpr std::size_t kBytesInAGeneration = std::size_t{512} << 10;

}  // namespace

std::shared_ptr<const ParsedFormat> RecentFormats::parse(std::string_view definition) {
  try {
    return std::make_shared<const ParsedFormat>(
        ParsedFormat{std::string(definition), format::Format::parse(definition)});
  } catch (const Error& error) {
    throw Corrupt(std::string("a format is malformed: ") + error.what());
  }
}

void RecentFormats::define(u64 id, std::string_view definition) {
  std::shared_ptr<const ParsedFormat> parsed = find(id);
  if (!parsed || parsed->definition != definition) parsed = parse(definition);
  if (newer_bytes_ >= kBytesInAGeneration) {
    older_ = std::exchange(newer_, {});
    newer_bytes_ = 0;
  }
  if (std::exchange(newer_[id], parsed) != parsed) {
    newer_bytes_ += detail::header_bytes(detail::kHasFormat) + definition.size();
  }
}

std::shared_ptr<const ParsedFormat> RecentFormats::find(u64 id) const {
  for (const ById* generation : {&newer_, &older_}) {
    if (const auto found = generation->find(id); found != generation->end()) return found->second;
  }
  return nullptr;
}

}  // namespace perdix::records
