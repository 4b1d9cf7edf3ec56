#include "tokens/table.hpp"

#include <perdix/error.hpp>

#include <utility>

#include "os/bytes.hpp"

namespace perdix::tokens {
namespace {

void require_of_table(bool holds, const char* fault) {
  if (!holds) throw Error(std::string("the vocabulary's table ") + fault);
}

bool is_scalar_value(char32_t character) { return character < 0xD800 || (character > 0xDFFF && character <= 0x10FFFF); }

}  // namespace

Table::Table(std::string bytes) : bytes_(std::move(bytes)) {
  require_of_table(bytes_.size() >= sizeof header_, "is shorter than its header");
  require_of_table(bytes_.size() <= kMaxTableSize, "is larger than 16 MiB");
  header_ = os::load<TableHeader>(bytes_);
  require_of_table(header_.magic == kTableMagic, "does not start as one");
  require_of_table(header_.version == kTableVersion, "is of a version that this perdixd cannot read: update it");
  require_of_table(header_.forms == 1 || header_.forms == 2, "has neither one form nor two");
  require_of_table(is_scalar_value(joining().space_mark) && is_scalar_value(joining().stripped),
                   "names a character that does not exist");
  require_of_table(slots() <= (bytes_.size() - sizeof header_) / sizeof(Slot), "is shorter than its slots");

  const std::size_t pool_size = pool().size();
  for (std::size_t index = 0; index < slots(); ++index) {
    const Slot next = slot(index);
    require_of_table(next.kind <= PieceKind::fallback, "has a token of an unknown kind");
    require_of_table(next.size <= kMaxPieceSize, "has a token that is too long");
    require_of_table(std::size_t{next.offset} + next.size <= pool_size, "has a token that lies outside it");
    require_of_table(next.kind != PieceKind::fallback || next.size == 1, "has a byte token that is not one byte");
  }
}

Piece Table::piece(std::uint32_t token, bool is_first) const {
  if (token >= header_.count) return {};
  const Slot found = slot(is_first && header_.forms == 2 ? std::size_t{header_.count} + token : token);
  return {found.kind, found.is_special != 0, pool().substr(found.offset, found.size)};
}

Slot Table::slot(std::size_t index) const {
  return os::load<Slot>(bytes().substr(sizeof header_ + (index * sizeof(Slot))));
}

std::string_view Table::pool() const { return bytes().substr(sizeof header_ + (slots() * sizeof(Slot))); }

}  // namespace perdix::tokens
