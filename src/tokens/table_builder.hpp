#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tokens/table.hpp"

namespace perdix::tokens {

class TableBuilder {
 public:
  bool has(std::uint64_t token) const { return token < later_.size() && later_[token].kind != PieceKind::absent; }

  /// `first` is what the token stands for at the start of a stream. Throws an Error that names the limit it breaks.
  void set(std::uint64_t token, const Piece& later, const Piece& first);

  /// Throws an Error if there is no token, or if the table is too large.
  std::string build(const Joining& joining) const;

 private:
  Slot store(const Piece& piece);

  std::vector<Slot> later_;
  std::vector<Slot> first_;
  bool sets_first_apart_ = false;
  std::string pool_;
};

}  // namespace perdix::tokens
