// What a producer's frames refer to, and what therefore has to outlast both the frames and any one reader. It lies
// behind the host ring in the same file, where only the pages that are used take memory.
//
//   the first eighth   the definitions of formats, noted by the reader before it releases the frames that brought them:
//                      in its first half those that are kept for good, and in each further quarter
//                      overflow_formats.hpp's
//   the rest           vocabularies, added by the producer before any frame names them
//
// Each part is a list of entries: a size in 8 bytes, and that many bytes, padded to a multiple of 8. The size is
// stored last, and 0 ends the list.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "ring/pages.hpp"

namespace perdix::ring {

/// Of one producer.
constexpr std::size_t kMaxVocabularies = 256;

/// One part of an annex, for its one writer or for a reader that trusts nothing in it.
class AnnexList {
 public:
  explicit AnnexList(std::span<char> bytes)
      : words_(reinterpret_cast<u64*>(bytes.data()), bytes.size() / sizeof(u64)) {}

  static AnnexList lasting_formats(std::span<char> annex) { return AnnexList(annex.first(2 * quarter(annex))); }
  /// `index` is 0 or 1.
  static AnnexList overflow(std::span<char> annex, std::size_t index) {
    return AnnexList(annex.subspan((2 + index) * quarter(annex), quarter(annex)));
  }
  static AnnexList vocabularies(std::span<char> annex) { return AnnexList(annex.subspan(split(annex))); }

  /// The entry at a place, which its writer could still change. Nothing if there is none.
  std::optional<std::string_view> at(u32 place) const;
  /// The place that follows an entry. The first is 0.
  static u32 after(u32 place, std::string_view entry);

  /// Puts an entry, which is not empty, at the place where the list ends. False if there is no room.
  bool put(u32 place, std::string_view entry);
  /// Changes the first 8 bytes of the first entry, after all that has been put.
  void set_first_word(u64 word) { detail::store_release_shared(words_[1], word); }
  void clear() { detail::store_release_shared(words_[0], 0); }

  std::size_t capacity() const { return words_.size_bytes(); }

 private:
  static std::size_t split(std::span<char> annex) { return annex.size() / 8 / sizeof(u64) * sizeof(u64); }
  static std::size_t quarter(std::span<char> annex) { return split(annex) / 4 / sizeof(u64) * sizeof(u64); }

  std::span<u64> words_;
};

}  // namespace perdix::ring
