#include "history/segment.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>
#include <cstdio>

#include "os/bytes.hpp"
#include "streams/name.hpp"

namespace perdix::history {
namespace {

constexpr u64 kReadAhead = u64{32} << 10;

std::string file_name(u32 number, const char* extension) {
  std::array<char, 24> name{};
  std::snprintf(name.data(), name.size(), "%08u.%s", number, extension);
  return name.data();
}

u64 checksum_of(const SegmentHeader& header) {
  return checksum(os::bytes_of(header).substr(0, offsetof(SegmentHeader, checksum)));
}

/// The numbers whose `name_of` is in the folder.
template <class Number, class NameOf>
std::vector<Number> list_numbered(const os::Path& folder, int base, NameOf name_of) {
  std::vector<Number> numbers;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    const std::string name = entry.path().filename();
    Number number = 0;
    std::from_chars(name.data(), name.data() + name.size(), number, base);
    if (name == name_of(number)) numbers.push_back(number);
  }
  if (error && error != std::errc::not_a_directory)
    throw os::SystemError("cannot read " + folder.native(), error.value());
  std::ranges::sort(numbers);
  return numbers;
}

}  // namespace

os::Path SegmentName::folder() const { return root / streams::producer_text(producer); }
os::Path SegmentName::path() const { return folder() / file_name(number, "log"); }
os::Path SegmentName::index_path() const { return folder() / file_name(number, "index"); }

SegmentHeader SegmentName::header() const {
  SegmentHeader header{.number = number, .producer = producer};
  header.checksum = checksum_of(header);
  return header;
}

std::vector<u64> list_logs(const os::Path& root) { return list_numbered<u64>(root, 16, streams::producer_text); }

std::vector<u32> list_segments(const os::Path& root, u64 producer) {
  return list_numbered<u32>(SegmentName{root, producer}.folder(), 10,
                            [](u32 number) { return file_name(number, "log"); });
}

SegmentReader::SegmentReader(const SegmentName& name) : producer_(name.producer), number_(name.number) {
  try {
    file_ = os::open_file(name.path(), O_RDONLY);
  } catch (const os::SystemError& error) {
    if (error.code() != ENOENT) throw;
  }
  const std::string_view bytes = read(0, sizeof(SegmentHeader), 0);
  if (bytes.size() < sizeof(SegmentHeader)) return;
  // A damaged header costs nothing: the file's name says the rest, and each chunk vouches for itself.
  const auto header = os::load<SegmentHeader>(bytes);
  if (header.checksum == checksum_of(header) && header.version > kFormatVersion) {
    throw TooNew(name.path().native() + " has history format " + std::to_string(header.version) +
                 " and this perdix reads up to " + std::to_string(kFormatVersion) + "; upgrade perdix");
  }
}

std::string_view SegmentReader::read(u64 offset, u64 bytes, u64 read_ahead) {
  if (offset < buffered_at_ || offset + bytes > buffered_at_ + buffered_) {
    const u64 wanted = std::max(bytes, read_ahead);
    if (buffer_.size() < wanted) buffer_.resize(wanted);
    buffered_at_ = offset;
    buffered_ = 0;
    try {
      if (file_) buffered_ = os::read_at(file_, offset, {buffer_.data(), wanted}).size();
    } catch (const os::SystemError& error) {
      if (error.code() != EIO) throw;  // What the disk cannot give back is damage like any other.
    }
  }
  return std::string_view(buffer_.data(), buffered_).substr(offset - buffered_at_, bytes);
}

std::optional<SegmentReader::Found> SegmentReader::find(u64 offset, u64 limit) {
  for (; offset + sizeof(ChunkHeader) <= limit; offset += kChunkAlignment) {
    // Reading ahead pays among small chunks, and is wasted when hopping over large ones.
    const u64 ahead = last_stride_ < kReadAhead ? std::min(kReadAhead, limit - offset) : 0;
    const std::string_view bytes = read(offset, sizeof(ChunkHeader), ahead);
    if (bytes.size() < sizeof(ChunkHeader)) break;
    const auto header = os::load<ChunkHeader>(bytes);
    const bool intact = is_intact(header, {producer_, number_, offset});
    last_stride_ = intact ? header.stride() : 0;
    if (intact) return Found{offset, header};
  }
  return std::nullopt;
}

std::optional<std::string_view> SegmentReader::payload(const Found& chunk) {
  const std::string_view bytes = read(chunk.offset + sizeof(ChunkHeader), chunk.header.size, 0);
  if (bytes.size() < chunk.header.size || checksum(bytes) != chunk.header.payload_checksum) return std::nullopt;
  return bytes;
}

}  // namespace perdix::history
