// Frames of formats and tokens by hand, for tests that say what the library never would.
#pragma once

#include <perdix/detail/conversion.hpp>

#include <string>
#include <vector>

#include "ring/control.hpp"

namespace perdix::test {

inline std::string forged_frame(records::FrameKind kind, detail::u32 stream, std::string_view record) {
  return records::make_frame({.stream = stream, .kind = kind, .time = 1}, record);
}

inline std::string forged_opening(detail::u32 stream, const std::string& name) {
  return forged_frame(records::FrameKind::open, stream, ring::encode(ring::Opening{name}));
}

inline std::string forged_decoding(detail::u32 stream, const streams::Tokens& tokens) {
  return forged_frame(records::FrameKind::decoding, stream, ring::encode(tokens));
}

/// The same frame, with its record shared out among the first lanes.
inline std::string among_lanes(std::string frame, detail::u32 lanes) {
  auto header = os::load<detail::FrameHeader>(frame);
  header.lanes = ~0U >> (records::kMaxLanes - lanes);
  return frame.replace(0, sizeof header, os::bytes_of(header));
}

inline std::string with_flags(std::string frame, detail::u8 flags) {
  auto header = os::load<detail::FrameHeader>(frame);
  header.flags |= flags;
  return frame.replace(0, sizeof header, os::bytes_of(header));
}

inline std::string forged_tokens(const std::vector<detail::TokenRecord>& records) {
  std::string cells;
  for (const detail::TokenRecord& record : records) cells += os::bytes_of(record);
  return among_lanes(forged_frame(records::FrameKind::tokens, 0, cells), records.size());
}

struct ForgedFormat {
  ForgedFormat(const std::string& types, const std::string& format, detail::u32 line = 1)
      : definition(std::string(os::bytes_of(line)) + types + '\0' + "forged.cu" + '\0' + format + '\0'),
        cell{detail::format_id(definition.data(), definition.size()), format.size()} {}

  std::string define() const { return records::make_frame({.kind = records::FrameKind::definition}, definition, cell); }
  std::string print(detail::u32 stream, std::string_view values = {}) const {
    return records::make_frame({.stream = stream, .kind = records::FrameKind::formatted, .time = 1}, values, cell);
  }

  std::string definition;
  detail::FormatCell cell;
};

/// Puts a frame in a ring that has room for it, and returns where the next goes.
inline detail::u64 commit_frame(const detail::RingView& ring, detail::u64 position, std::string_view frame) {
  for (std::size_t at = 0; at < frame.size(); at += detail::kBlockBytes) {
    frame.copy(ring.at(position + at), detail::kBlockBytes, at);
  }
  const detail::u64 end = position + detail::round_up(frame.size(), detail::kBlockBytes);
  detail::store_release_shared(ring.commit_word(position), end);
  return end;
}

}  // namespace perdix::test
