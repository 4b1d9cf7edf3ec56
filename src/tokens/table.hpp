// A table, little-endian:
//
//   TableHeader | Slot[count] | Slot[count] for a stream's first token, if `forms` is 2 | the bytes that slots point to
//
// All that a decoder does to one token alone is done beforehand.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace perdix::tokens {

inline constexpr std::size_t kMaxTableSize = std::size_t{16} << 20U;
/// What one token stands for, in bytes.
inline constexpr std::size_t kMaxPieceSize = 4096;

inline constexpr std::uint32_t kTableMagic = 0x42565850;  // "PXVB"
inline constexpr std::uint32_t kTableVersion = 1;

/// What can only be done once tokens are joined.
struct Joining {
  char32_t space_mark = 0;             // Unless 0: a character that, spelled in fallback bytes, stands for a space.
  std::uint32_t first_drops_mark = 0;  // Unless 0: in a run that starts the stream, it stands for nothing.
  char32_t stripped = 0;               // The text loses this character at its start,
  std::uint32_t strip_count = 0;       // up to so many times.
};

struct TableHeader {
  std::uint32_t magic = kTableMagic;
  std::uint32_t version = kTableVersion;
  std::uint32_t count = 0;
  std::uint32_t forms = 1;
  Joining joining;
};

enum class PieceKind : std::uint8_t {
  absent = 0,    // The id is not in the vocabulary.
  text = 1,      // Bytes that may start or end within a character.
  fallback = 2,  // One byte. A run of them is text only if all of it is UTF-8.
};

struct Slot {
  std::uint32_t offset = 0;  // From the end of the slots.
  std::uint16_t size = 0;
  PieceKind kind = PieceKind::absent;
  std::uint8_t is_special = 0;
};

static_assert(sizeof(TableHeader) == 32 && sizeof(Slot) == 8);

/// What a token stands for.
struct Piece {
  PieceKind kind = PieceKind::absent;
  bool is_special = false;
  std::string_view bytes;
};

/// The contents of a `tokenizer.json` or a `.tiktoken` file, as the bytes of a Table. Throws an Error that names the
/// cause.
std::string compile(std::string_view contents);

/// A vocabulary in the flat form in which a producer hands it to its reader.
class Table {
 public:
  /// `bytes` come from a peer. Throws an Error if they are malformed.
  explicit Table(std::string bytes);

  std::string_view bytes() const { return bytes_; }

  Piece piece(std::uint32_t token, bool is_first) const;
  const Joining& joining() const { return header_.joining; }
  /// Whether a token can read differently at the start of a stream.
  bool sets_first_apart() const { return header_.forms == 2 || header_.joining.first_drops_mark != 0; }

 private:
  std::size_t slots() const { return std::size_t{header_.count} * header_.forms; }
  Slot slot(std::size_t index) const;
  std::string_view pool() const;

  std::string bytes_;
  TableHeader header_;
};

}  // namespace perdix::tokens
