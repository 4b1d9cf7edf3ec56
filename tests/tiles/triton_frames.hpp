// Frames as captured calls of Triton's `tl.device_print` make them.
#pragma once

#include <vector>

#include "cli/kernel_frames.hpp"

namespace perdix::test {

/// What one thread prints in one line.
struct Element {
  std::vector<detail::u32> index;
  detail::u64 bits;
};

inline Element real_at(std::vector<detail::u32> index, double value) {
  return {std::move(index), std::bit_cast<detail::u64>(value)};
}

struct TritonCall {
  std::string rest;  // Of the format, after "idx " and without its newline.
  char type = 'd';   // The value's detail::ValueType.

  std::string format() const { return "pid (%u, %u, %u) idx " + rest + "\n"; }
  std::string definition() const {
    const std::size_t rank = std::ranges::count(rest.substr(0, rest.find(')')), '%');
    return std::string(4, '\0') + std::string(3 + rank, 'i') + type + '\0' + '\0' + format() + '\0';
  }
  detail::FormatCell cell() const {
    return {detail::format_id(definition().data(), definition().size()), format().size()};
  }
  std::string definition_frame() const {
    return records::make_frame({.stream = 1, .kind = records::FrameKind::definition}, definition(), cell());
  }

  /// Neighbouring threads of one warp, from `first_thread` on, print an element each.
  std::string frame(const Kernel& kernel, records::Index3 program, detail::u32 first_thread,
                    const std::vector<Element>& elements, std::optional<records::Index3> block = std::nullopt) const {
    std::vector<std::string> records;
    for (const Element& element : elements) {
      std::string& record = records.emplace_back(os::bytes_of(program));
      for (const detail::u32 coordinate : element.index) record += os::bytes_of(coordinate);
      record += os::bytes_of(element.bits).substr(0, type == 'i' ? 4 : 8);
    }
    // The records' cells are interleaved, and the frame's size leaves out the last record's padding.
    const std::size_t size = records.front().size();
    const std::size_t padded = detail::round_up(size, detail::kCellBytes);
    std::string body(os::bytes_of(cell()));
    for (std::size_t at = 0; at < size; at += detail::kCellBytes) {
      for (std::string& record : records) {
        record.resize(padded);
        body += record.substr(at, detail::kCellBytes);
      }
    }
    body.resize(body.size() - (padded - size));
    const auto lanes = static_cast<detail::u32>(((detail::u64{1} << elements.size()) - 1) << (first_thread % 32));
    return kernel.frame(block.value_or(program), first_thread / 32, lanes, detail::kHasFormat, body);
  }
};

}  // namespace perdix::test
