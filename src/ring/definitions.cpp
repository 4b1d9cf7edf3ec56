#include "ring/definitions.hpp"

#include <perdix/detail/conversion.hpp>

#include <vector>

#include "format/format.hpp"

namespace perdix::ring {
namespace {

// A whole annex holds them all. The records of any further format are counted as dropped.
constexpr std::size_t kMostFormatBytes = kAnnexBytes / 8;
constexpr std::size_t kBytesForEachFormat = 64;

u64 id_of(std::string_view definition) { return detail::format_id(definition.data(), definition.size()); }

/// A job's ranks have the same vocabulary, and their reader needs it once.
std::shared_ptr<const tokens::Table> shared_table(std::string bytes) {
  thread_local std::vector<std::weak_ptr<const tokens::Table>> tables;
  std::erase_if(tables, [](const auto& table) { return table.expired(); });
  for (const auto& each : tables) {
    if (auto table = each.lock(); table && table->bytes() == bytes) return table;
  }
  auto table = std::make_shared<const tokens::Table>(std::move(bytes));
  tables.push_back(table);
  return table;
}

}  // namespace

Definitions::Definitions(Annex annex) : annex_(annex) {
  const MappedAnnex mapped = annex_.map();
  const AnnexList notes = AnnexList::formats(mapped.bytes);
  while (const auto note = notes.at(next_note_)) {
    if (!remember(std::string(*note))) throw Corrupt("the ring's annex has a format twice, or too many");
    next_note_ = AnnexList::after(next_note_, *note);
  }
}

bool Definitions::remember(std::string definition) {
  const u64 id = id_of(definition);
  const std::size_t bytes = definition.size() + kBytesForEachFormat;
  if (knows(id) || format_bytes_ + bytes > kMostFormatBytes) return false;
  try {
    format::Format::parse(definition);
  } catch (const Error& error) {
    throw Corrupt(std::string("a format is malformed: ") + error.what());
  }
  format_bytes_ += bytes;
  formats_.emplace(id, std::move(definition));
  return true;
}

void Definitions::learn(const Frame& frame) {
  const std::string_view definition = frame.only_record();
  // The first wave of a launch's warps all send it.
  if (knows(frame.format().id)) return;
  if (id_of(definition) != frame.format().id) throw Corrupt("a format's id does not follow from its definition");
  if (remember(std::string(definition)) && AnnexList::formats(annex_.map().bytes).put(next_note_, definition)) {
    next_note_ = AnnexList::after(next_note_, definition);
  }
}

std::string Definitions::definition_for(const Frame& frame) const {
  const detail::FrameHeader& header = frame.header();
  return make_frame({.stream = header.stream, .kind = FrameKind::definition, .time = header.time},
                    formats_.at(frame.format().id), frame.format());
}

std::shared_ptr<const tokens::Table> Definitions::vocabulary(u32 place) {
  if (const auto found = vocabularies_.find(place); found != vocabularies_.end()) return found->second;
  const MappedAnnex mapped = annex_.map();
  const AnnexList list = AnnexList::vocabularies(mapped.bytes);
  const std::optional<std::string_view> entry = list.at(place);
  if (!entry) throw Corrupt("a token names a vocabulary that is not there");
  if (vocabularies_.size() == kMostVocabularies) throw Corrupt("it has too many vocabularies");
  if (vocabulary_bytes_ + entry->size() > list.capacity()) throw Corrupt("the ring's vocabularies overlap");
  vocabulary_bytes_ += entry->size();
  try {
    return vocabularies_.emplace(place, shared_table(std::string(*entry))).first->second;
  } catch (const Error& error) {
    throw Corrupt(std::string("a vocabulary is malformed: ") + error.what());
  }
}

}  // namespace perdix::ring
