#pragma once

#include <map>
#include <memory>
#include <string>
#include <unordered_map>

#include "records/frame.hpp"
#include "ring/annex.hpp"
#include "ring/overflow_formats.hpp"
#include "tokens/table.hpp"

namespace perdix::ring {

/// A reader's own, checked copies of one producer's formats and vocabularies.
class Definitions {
 public:
  Definitions() = default;
  /// Starts with the formats that earlier readers have noted. The annex must outlast it. Throws Corrupt.
  explicit Definitions(Annex annex);

  /// Takes a definition frame from that ring, and notes it for later readers. Throws Corrupt.
  void learn(u32 ring, const records::Frame& frame);
  /// The definition of a format that a frame in that ring uses, or null. It lasts until the next call of either.
  const std::string* find(u32 ring, u64 format) {
    if (last_.definition == nullptr || last_.format != format || last_.ring != ring) look_up(ring, format);
    return last_.definition;
  }
  /// A definition frame to go before a formatted one.
  static std::string frame_for(const records::Frame& frame, std::string_view definition);

  /// Throws Corrupt.
  std::shared_ptr<const tokens::Table> vocabulary(u32 place);

 private:
  struct Found {
    u32 ring = 0;
    u64 format = 0;
    const std::string* definition = nullptr;
  };

  void look_up(u32 ring, u64 format);
  void keep_for_good(u64 id, std::string_view definition);

  Annex annex_;
  u32 next_note_ = 0;
  std::unordered_map<u64, std::string> formats_;
  std::size_t format_bytes_ = 0;
  OverflowFormats overflow_;
  Found last_;
  std::map<u32, std::shared_ptr<const tokens::Table>> vocabularies_;
  std::size_t vocabulary_bytes_ = 0;
};

}  // namespace perdix::ring
