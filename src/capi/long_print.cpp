#include <array>
#include <string>
#include <vector>

#include "capi/array.hpp"
#include "format/arrays.hpp"
#include "format/braces.hpp"

namespace perdix::capi {
namespace {

struct Piece {
  std::string text;
  std::vector<std::size_t> arrays;  // Those that its fields print.
};

/// Cuts a template, but never inside a field, a doubled brace or a character. Fields keep their arrays' numbers.
class Pieces {
 public:
  explicit Pieces(std::string_view text) {
    for (format::BraceReader reader(text); !reader.done();) {
      const format::Passage passage = reader.next();
      for (const char byte : passage.text) add(byte);
      if (passage.field) add(*passage.field);
    }
  }

  const std::vector<Piece>& all() const { return pieces_; }
  /// The template without its text.
  const std::string& fields() const { return fields_; }

 private:
  Piece& with_room_for(std::size_t bytes) {
    if (pieces_.empty() || pieces_.back().text.size() + bytes > format::kLongestTemplate) pieces_.emplace_back();
    return pieces_.back();
  }

  void add(char byte) {
    constexpr std::size_t kLongestCharacter = 4;
    const bool continues = (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U;
    with_room_for(continues ? 1 : kLongestCharacter).text.append(byte == '{' || byte == '}' ? 2 : 1, byte);
  }

  void add(const format::Field& field) {
    const std::string numbered = "{" + std::to_string(field.index) + ":" + std::string(field.spec) + "}";
    Piece& piece = with_room_for(numbered.size());
    piece.text += numbered;
    piece.arrays.push_back(field.index);
    fields_ += numbered;
  }

  std::vector<Piece> pieces_;
  std::string fields_;
};

void check_fields(std::string_view fields, std::span<const producer::Array> arrays) {
  std::vector<format::ArrayForm> forms;
  forms.reserve(arrays.size());
  for (const producer::Array& array : arrays) {
    forms.emplace_back(format::ElementType(array.code, array.bits), array.shape);
  }
  std::string unused;
  format::begin_arrays_record(fields, forms, unused);
}

/// Empties the arrays that a piece does not print. They keep their devices, so that if a kernel writes one piece,
/// kernels on the same CUDA stream write them all: the order holds, and a graph captures the whole.
std::vector<producer::Array> arrays_for(const Piece& piece, std::span<const producer::Array> arrays) {
  static constexpr std::array<std::int64_t, 1> kNoElements{0};
  std::vector<producer::Array> kept;
  kept.reserve(arrays.size());
  for (const producer::Array& array : arrays) {
    kept.push_back({nullptr, array.device, array.code, array.bits, kNoElements, {}});
  }
  for (const std::size_t index : piece.arrays) kept[index] = arrays[index];
  return kept;
}

}  // namespace

void print_of_any_length(const Stream& stream, Level level, Role role, std::string_view text,
                         std::span<const producer::Array> arrays, CUstream_st* cuda_stream) {
  if (text.size() <= format::kLongestTemplate) {
    producer::print_arrays(stream, level, role, text, arrays, cuda_stream);
    return;
  }
  const Pieces pieces(text);
  check_fields(pieces.fields(), arrays);
  // The first takes all the arrays, so that if they are refused, nothing has been written.
  producer::print_arrays(stream, level, role, pieces.all().front().text, arrays, cuda_stream);
  for (const Piece& piece : std::span(pieces.all()).subspan(1)) {
    producer::print_arrays(stream, level, role, piece.text, arrays_for(piece, arrays), cuda_stream);
  }
}

}  // namespace perdix::capi
