#pragma once

#include <map>
#include <memory>
#include <string>
#include <unordered_map>

#include "ring/annex.hpp"
#include "ring/frame.hpp"
#include "tokens/table.hpp"

namespace perdix::ring {

/// A reader's own, checked copies of one producer's formats and vocabularies.
class Definitions {
 public:
  Definitions() = default;
  /// Starts with the formats that earlier readers have noted. The annex must outlast it. Throws Corrupt.
  explicit Definitions(Annex annex);

  /// Takes a definition frame, and notes it for later readers. Throws Corrupt.
  void learn(const Frame& frame);
  bool knows(u64 format) const { return formats_.contains(format); }
  /// A definition frame to go before a formatted one whose format it knows.
  std::string definition_for(const Frame& frame) const;

  /// Throws Corrupt.
  std::shared_ptr<const tokens::Table> vocabulary(u32 place);

 private:
  /// False if it is not new, or if there are too many.
  bool remember(std::string definition);

  Annex annex_;
  u32 next_note_ = 0;
  std::unordered_map<u64, std::string> formats_;
  std::size_t format_bytes_ = 0;
  std::map<u32, std::shared_ptr<const tokens::Table>> vocabularies_;
  std::size_t vocabulary_bytes_ = 0;
};

}  // namespace perdix::ring
