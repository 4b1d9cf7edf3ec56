#include "tokens/table_builder.hpp"

#include <perdix/error.hpp>

#include <algorithm>

#include "os/bytes.hpp"

namespace perdix::tokens {
namespace {

constexpr const char* kTooLarge = "the vocabulary takes more than the limit of 16 MiB";

}  // namespace

void TableBuilder::set(std::uint64_t token, const Piece& later, const Piece& first) {
  if (token >= kMaxTableSize / sizeof(Slot)) throw Error(kTooLarge + (", as it has the id " + std::to_string(token)));
  if (std::max(later.bytes.size(), first.bytes.size()) > kMaxPieceSize) {
    throw Error("token " + std::to_string(token) + " is longer than the limit of " + std::to_string(kMaxPieceSize) +
                " bytes");
  }
  if (token >= later_.size()) {
    later_.resize(token + 1);
    first_.resize(token + 1);
  }
  later_[token] = store(later);
  first_[token] = store(first);
  sets_first_apart_ = sets_first_apart_ || first.kind != later.kind || first.bytes != later.bytes;
}

Slot TableBuilder::store(const Piece& piece) {
  // A token's first form is mostly its later one, or that without its space.
  if (!pool_.ends_with(piece.bytes)) pool_ += piece.bytes;
  if (pool_.size() > kMaxTableSize) throw Error(kTooLarge);
  return {static_cast<std::uint32_t>(pool_.size() - piece.bytes.size()), static_cast<std::uint16_t>(piece.bytes.size()),
          piece.kind, static_cast<std::uint8_t>(piece.is_special)};
}

std::string TableBuilder::build(const Joining& joining) const {
  if (later_.empty()) throw Error("the vocabulary has no tokens");
  const TableHeader header{
      .count = static_cast<std::uint32_t>(later_.size()), .forms = sets_first_apart_ ? 2U : 1U, .joining = joining};
  const std::size_t size = sizeof header + (later_.size() * header.forms * sizeof(Slot)) + pool_.size();
  if (size > kMaxTableSize) throw Error(kTooLarge);

  std::string table;
  table.reserve(size);
  table += os::bytes_of(header);
  for (const Slot& slot : later_) table += os::bytes_of(slot);
  if (sets_first_apart_) {
    for (const Slot& slot : first_) table += os::bytes_of(slot);
  }
  table += pool_;
  return table;
}

}  // namespace perdix::tokens
