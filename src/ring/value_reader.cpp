#include "ring/value_reader.hpp"

#include <cstring>

namespace perdix::ring {
namespace {

// With the frame's copy, it stays in a core's first cache.
constexpr std::size_t kEnoughValueBytes = std::size_t{16} << 10;

}  // namespace

ValueReader::ValueReader(Pages pages, std::size_t value_bytes)
    : reader_(std::move(pages)),
      value_bytes_(value_bytes),
      padded_bytes_(detail::round_up(value_bytes, detail::kCellBytes)),
      frame_(detail::kLargestFrame),
      values_(((kEnoughValueBytes + (kMostLanes * padded_bytes_)) / sizeof(Aligned)) + 1) {}

char* ValueReader::append(const Frame& frame, char* to) {
  const Count count = frame.count();
  if (frame.header().kind != FrameKind::text || frame.has(detail::kRagged) || count.records == 0 ||
      count.bytes != count.records * padded_bytes_) {
    throw Corrupt("a frame does not hold values of the queue's type");
  }
  // Each value overwrites the padding of the one before.
  const std::size_t stride = value_bytes_;
  const auto copy_each = [&](auto size) {
    frame.for_each_record(scratch_, [&](u32 /*lane*/, std::string_view value) {
      std::memcpy(to, value.data(), size);
      to += stride;
    });
  };
  if (padded_bytes_ == detail::kCellBytes) {
    copy_each(std::integral_constant<std::size_t, detail::kCellBytes>());
  } else {
    copy_each(padded_bytes_);
  }
  return to;
}

std::string_view ValueReader::next(bool skips_holes) {
  char* const first = reinterpret_cast<char*>(values_.data());
  char* end = first;
  while (end < first + kEnoughValueBytes &&
         (reader_.ready() || (skips_holes && reader_.skip_hole() && reader_.ready()))) {
    end = append(reader_.peek(frame_.data()), end);
    reader_.advance();
  }
  if (end != first) reader_.release();
  return {first, end};
}

}  // namespace perdix::ring
