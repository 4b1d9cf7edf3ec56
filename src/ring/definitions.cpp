#include "ring/definitions.hpp"

#include <vector>

namespace perdix::ring {
namespace {

// A whole annex holds them all. Further formats go to the overflow.
constexpr std::size_t kMaxLastingBytes = kAnnexBytes / 16;
constexpr std::size_t kBytesForEachFormat = 64;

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
  const AnnexList notes = AnnexList::lasting_formats(mapped.bytes);
  while (const auto entry = notes.at(next_note_)) {
    const std::string note(*entry);
    const u64 id = checked_format_id(note);
    if (formats_.contains(id) || format_bytes_ > kMaxLastingBytes) {
      throw Corrupt("the ring's annex has a format twice, or too many");
    }
    keep_for_good(id, note);
    next_note_ = AnnexList::after(next_note_, note);
  }
  overflow_ = OverflowFormats(annex_, mapped.bytes);
}

void Definitions::keep_for_good(u64 id, std::string_view definition) {
  format_bytes_ += definition.size() + kBytesForEachFormat;
  formats_.emplace(id, definition);
}

void Definitions::look_up(u32 ring, u64 format) {
  const auto lasting = formats_.find(format);
  last_ = {ring, format, lasting != formats_.end() ? &lasting->second : overflow_.find(ring, format)};
}

void Definitions::learn(u32 ring, const records::Frame& frame) {
  const std::string_view definition = frame.only_record();
  const u64 id = frame.format().id;
  // The first wave of a launch's warps all send it.
  if (find(ring, id) != nullptr) return;
  if (checked_format_id(definition) != id) throw Corrupt("a format's id does not follow from its definition");
  if (format_bytes_ + definition.size() + kBytesForEachFormat > kMaxLastingBytes) {
    return overflow_.add(ring, id, definition);
  }
  keep_for_good(id, definition);
  if (AnnexList::lasting_formats(annex_.map().bytes).put(next_note_, definition)) {
    next_note_ = AnnexList::after(next_note_, definition);
  }
}

std::string Definitions::frame_for(const records::Frame& frame, std::string_view definition) {
  const detail::FrameHeader& header = frame.header();
  return records::make_frame({.stream = header.stream, .kind = FrameKind::definition, .time = header.time}, definition,
                             frame.format());
}

std::shared_ptr<const tokens::Table> Definitions::vocabulary(u32 place) {
  if (const auto found = vocabularies_.find(place); found != vocabularies_.end()) return found->second;
  const MappedAnnex mapped = annex_.map();
  const AnnexList list = AnnexList::vocabularies(mapped.bytes);
  const std::optional<std::string_view> entry = list.at(place);
  if (!entry) throw Corrupt("a token names a vocabulary that is not there");
  if (vocabularies_.size() == kMaxVocabularies) throw Corrupt("it has too many vocabularies");
  if (vocabulary_bytes_ + entry->size() > list.capacity()) throw Corrupt("the ring's vocabularies overlap");
  vocabulary_bytes_ += entry->size();
  try {
    return vocabularies_.emplace(place, shared_table(std::string(*entry))).first->second;
  } catch (const Error& error) {
    throw Corrupt(std::string("a vocabulary is malformed: ") + error.what());
  }
}

}  // namespace perdix::ring
