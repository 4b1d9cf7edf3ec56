#include "history/marks.hpp"

#include "os/bytes.hpp"

namespace perdix::history {
namespace {

// The file is a checksum of the rest, and one of these for each marked stream.
struct StoredMark {
  u32 stream;
  u32 removed;
  u64 seen_calls;
};

constexpr u32 kErased = 2;

}  // namespace

Marks read_marks(const os::Path& root, u64 producer) {
  const std::string contents = read_if_able(SegmentName{root, producer}.path(FileKind::marks));
  std::string_view rest = contents;
  if (rest.size() < sizeof(u64) || os::load<u64>(rest) != checksum(rest.substr(sizeof(u64)), producer)) return {};
  Marks marks;
  for (rest.remove_prefix(sizeof(u64)); rest.size() >= sizeof(StoredMark); rest.remove_prefix(sizeof(StoredMark))) {
    const auto stored = os::load<StoredMark>(rest);
    marks[stored.stream] = {stored.seen_calls, stored.removed != 0, stored.removed == kErased};
  }
  return marks;
}

u64 write_marks(const os::Path& root, u64 producer, const Marks& marks) {
  std::string contents;
  for (const auto& [stream, mark] : marks) {
    contents +=
        os::bytes_of(StoredMark{stream, mark.is_erased ? kErased : static_cast<u32>(mark.removed), mark.seen_calls});
  }
  contents.insert(0, os::bytes_of(checksum(contents, producer)));
  os::replace_file(SegmentName{root, producer}.path(FileKind::marks), contents);
  return contents.size();
}

}  // namespace perdix::history
