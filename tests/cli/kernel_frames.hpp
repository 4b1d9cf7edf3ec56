// Frames as a GPU's warps write them, laid out from src/history/FORMAT.md.
#pragma once

#include <perdix/detail/conversion.hpp>

#include <bit>
#include <string>

#include "os/bytes.hpp"
#include "records/frame.hpp"

namespace perdix::test {

/// `PERDIX_PRINTF(out, format, thread)` on one line of step.cu, where `thread` counts the threads of a block.
struct CallSite {
  detail::u32 line;
  std::string format = "thread %u is at " + std::to_string(line) + "\n";
  std::string file = "step.cu";

  std::string definition() const { return std::string(os::bytes_of(line)) + 'i' + '\0' + file + '\0' + format + '\0'; }
  detail::FormatCell cell() const {
    return {detail::format_id(definition().data(), definition().size()), format.size()};
  }
  std::string definition_frame() const {
    return records::make_frame({.stream = 1, .kind = records::FrameKind::definition}, definition(), cell());
  }
};

struct Kernel {
  detail::u32 launch;
  records::Index3 grid;
  records::Index3 block_shape;

  std::string print(records::Index3 block, detail::u32 warp, const CallSite& site, detail::u32 lanes = 1) const {
    std::string records;
    for (detail::u32 left = lanes; left != 0; left &= left - 1) {
      records.resize(detail::round_up(records.size(), detail::kCellBytes));
      records += os::bytes_of((warp * 32) + static_cast<detail::u32>(std::countr_zero(left)));
    }
    return frame(block, warp, lanes, detail::kHasFormat, std::string(os::bytes_of(site.cell())) + records);
  }

  std::string write(records::Index3 block, detail::u32 warp, const std::string& text, detail::u8 flags = 0) const {
    return frame(block, warp, 1, flags, text);
  }

  std::string frame(records::Index3 block, detail::u32 warp, detail::u32 lanes, detail::u8 flags,
                    const std::string& rest) const {
    const auto packed = [](records::Index3 index) {
      return detail::PackedIndex{index[0], static_cast<detail::u16>(index[1]), static_cast<detail::u16>(index[2])};
    };
    const detail::FrameOrigin origin{packed(block), packed(grid)};
    const detail::FrameHeader header{
        .size = static_cast<detail::u32>(sizeof header + sizeof origin + rest.size()),
        .stream = 1,
        .lanes = lanes,
        .kind = (flags & detail::kHasFormat) != 0 ? records::FrameKind::formatted : records::FrameKind::text,
        .level = Level::info,
        .flags = static_cast<detail::u8>(flags | detail::kFromDevice),
        .time = 1'000'000'000,
        .launch = launch,
        .thread = (block_shape[0] - 1) | (block_shape[1] - 1) << 10 | (block_shape[2] - 1) << 20 | warp << 26};
    std::string bytes = std::string(os::bytes_of(header)).append(os::bytes_of(origin)).append(rest);
    bytes.resize(detail::round_up(bytes.size(), detail::kCellBytes));
    return bytes;
  }
};

}  // namespace perdix::test
