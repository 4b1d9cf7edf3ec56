#include "ring/formats.hpp"

namespace perdix::ring {
namespace {

constexpr std::size_t kFormatsInAGeneration = 8192;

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
  if (newer_.size() >= kFormatsInAGeneration) older_ = std::exchange(newer_, {});
  newer_[id] = std::move(parsed);
}

std::shared_ptr<const ParsedFormat> RecentFormats::find(u64 id) const {
  for (const ById* generation : {&newer_, &older_}) {
    if (const auto found = generation->find(id); found != generation->end()) return found->second;
  }
  return nullptr;
}

}  // namespace perdix::ring
