// Makes any line fit the limits of a record.
#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "capi/array.hpp"
#include "capi/gpu.hpp"
#include "capi/host_copies.hpp"
#include "format/arrays.hpp"
#include "format/braces.hpp"
#include "producer/launching.hpp"

namespace perdix::capi {
namespace {

using producer::Array;
using producer::ArraysRecord;

bool are_read_apart(const Array& a, const Array& b) {
  return a.is_on_gpu() && b.is_on_gpu() && (a.device != b.device || a.cuda_stream != b.cuda_stream);
}

struct Piece {
  std::string text;
  std::vector<Array> arrays;  // One for each field.
};

/// Cuts a template, but never inside a field, a doubled brace or a character.
class Pieces {
 public:
  Pieces(std::string_view text, std::span<const Array> arrays) {
    for (format::BraceReader reader(text); !reader.done();) {
      const format::Passage passage = reader.next();
      for (const char byte : passage.text) add(byte);
      if (passage.field) add(*passage.field, arrays);
    }
  }

  std::vector<Piece>& all() { return pieces_; }

 private:
  Piece& with_room_for(std::size_t bytes) {
    if (pieces_.back().text.size() + bytes > format::kLongestTemplate) pieces_.emplace_back();
    return pieces_.back();
  }

  void add(char byte) {
    constexpr std::size_t kLongestCharacter = 4;
    const bool continues = (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U;
    with_room_for(continues ? 1 : kLongestCharacter).text.append(byte == '{' || byte == '}' ? 2 : 1, byte);
  }

  void add(const format::Field& field, std::span<const Array> arrays) {
    format::check_argument(field, arrays.size());
    const Array& array = arrays[field.index];
    const std::vector<Array>& earlier = pieces_.back().arrays;
    // One place stays free, for `keep_on_gpu`.
    if (earlier.size() + 1 == format::kMaxArrays ||
        std::ranges::any_of(earlier, [&](const Array& other) { return are_read_apart(array, other); })) {
      pieces_.emplace_back();
    }
    const std::string unnumbered = field.unnumbered();
    Piece& piece = with_room_for(unnumbered.size());
    piece.text += unnumbered;
    piece.arrays.push_back(array);
  }

  std::vector<Piece> pieces_{1};
};

/// Gives a piece that has none an empty array beside `on_gpu`, so that a graph captures the whole line.
void keep_on_gpu(Piece& piece, const Array& on_gpu) {
  static constexpr std::array<std::int64_t, 1> kNoElements{0};
  if (std::ranges::any_of(piece.arrays, &Array::is_on_gpu)) return;
  piece.arrays.push_back({nullptr, on_gpu.device, on_gpu.code, on_gpu.bits, kNoElements, {}, on_gpu.cuda_stream});
}

double items_printed(const Array& array, int edge) {
  double items = 1;
  for (const std::int64_t extent : array.shape) {
    items *= static_cast<double>(std::clamp<std::int64_t>(extent, 1, edge != 0 ? 2L * edge : INT64_MAX));
  }
  return items;
}

/// Shortens the array that this takes most from. False if none can be shorter.
bool shorten_largest(std::vector<Array>& arrays) {
  const auto next_edge = [](const Array& array) {
    int edge = array.edge == 0 ? kEdgeItems : std::max(array.edge - 1, 1);
    while (edge > 1 && items_printed(array, edge) == items_printed(array, array.edge)) --edge;
    return edge;
  };
  const auto saving = [&](const Array& array) {
    return items_printed(array, array.edge) - items_printed(array, next_edge(array));
  };
  const auto largest = std::ranges::max_element(arrays, {}, saving);
  if (largest == arrays.end() || !(saving(*largest) > 0)) return false;
  largest->edge = next_edge(*largest);
  return true;
}

ArraysRecord record_of(Piece& piece) {
  for (;;) {
    try {
      return {piece.text, piece.arrays};
    } catch (const format::TooLarge&) {
      if (!shorten_largest(piece.arrays)) throw;
    }
  }
}

bool write(const ArraysRecord& record, const Stream& stream, Level level, Role role) {
  if (!is_wanted(stream, level)) return true;
  std::optional<OnDevice> gpu;
  if (record.device() != Array::kHost) gpu.emplace(record.device());
  return record.write(stream, level, role);
}

bool print_in_pieces(const Stream& stream, Level level, Role role, std::string_view text,
                     std::span<const Array> arrays) {
  const auto on_gpu = std::ranges::find_if(arrays, &Array::is_on_gpu);
  std::vector<ArraysRecord> records;
  for (Pieces pieces(text, arrays); Piece& piece : pieces.all()) {
    if (on_gpu != arrays.end()) keep_on_gpu(piece, *on_gpu);
    records.push_back(record_of(piece));
  }
  // Numbers must not part a line that as text would be one record, unless they are metrics, which are read as numbers.
  if (records.size() > 1 && std::ranges::none_of(records, &ArraysRecord::has_metrics) &&
      std::ranges::all_of(arrays, [](const Array& each) { return !each.is_on_gpu() && each.shape.empty(); })) {
    std::string whole;
    for (const ArraysRecord& record : records) whole += record.text();
    stream.write(whole, level, role);
    return true;
  }
  bool is_queued = true;
  for (const ArraysRecord& record : records) is_queued = write(record, stream, level, role) && is_queued;
  return is_queued;
}

}  // namespace

bool print_readable(const Stream& stream, Level level, Role role, std::string_view text,
                    std::span<const Array> arrays) {
  const auto on_gpu = std::ranges::find_if(arrays, &Array::is_on_gpu);
  if (on_gpu != arrays.end() &&
      std::ranges::any_of(arrays, [&](const Array& each) { return are_read_apart(each, *on_gpu); })) {
    return print_in_pieces(stream, level, role, text, arrays);
  }
  try {
    return write({text, arrays}, stream, level, role);
  } catch (const format::TooLarge&) {
    return print_in_pieces(stream, level, role, text, arrays);
  }
}

bool is_wanted(const Stream& stream, Level level) {
  const Writer out = detail::StreamAccess::host_writer(stream).with(level);
  return out.enabled() && detail::WriterAccess::state(out).host != nullptr;
}

bool print_copies(HostCopies& copies, const Stream& stream, Level level, Role role, std::string_view text,
                  std::vector<Array> arrays, std::function<void()> refresh) {
  using detail::StreamAccess;
  detail::ProducerCore& core = *StreamAccess::core_of(stream);
  // A bad template has to throw now, and not in a replay.
  if (copies.graph() != nullptr) print_readable(StreamAccess::borrow(core, {}), level, role, text, arrays);
  const detail::WriterState state = detail::WriterAccess::state(StreamAccess::host_writer(stream));
  const auto borrowed = std::make_shared<Stream>(StreamAccess::borrow(core, state));
  copies.run(state.stream, [=, text = std::string(text), arrays = std::move(arrays), refresh = std::move(refresh)] {
    refresh();
    print_readable(*borrowed, level, role, text, arrays);
  });
  return copies.graph() == nullptr;
}

bool print_line(const Stream& stream, Level level, Role role, std::string_view text, std::span<const Array> arrays) {
  HostCopies copies(detail::StreamAccess::core_of(stream), is_wanted(stream, level) ? arrays : arrays.first(0));
  if (!copies.is_slow()) return print_readable(stream, level, role, text, arrays);
  std::vector<Array> readable;
  for (const Array& array : arrays) readable.push_back(copies.to_print(array));
  return print_copies(copies, stream, level, role, text, std::move(readable));
}

}  // namespace perdix::capi
