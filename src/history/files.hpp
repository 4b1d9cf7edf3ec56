// The files in a log's folder: their names, and ways to use them that expect the disk to fail.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "history/chunk.hpp"
#include "os/files.hpp"

namespace perdix::history {

constexpr u64 kSegmentMagic = 0x474c584944524550;  // "PERDIXLG"
constexpr u64 kDiskBlockBytes = 4096;

/// Segments start with this, compressed or not, and so do summaries.
struct SegmentHeader {
  u64 magic = kSegmentMagic;
  u32 version = kFormatVersion;
  u32 number = 0;
  u64 producer = 0;
  u64 checksum = 0;
};

/// History that a later perdix wrote.
class TooNew : public Error {
 public:
  using Error::Error;
};

/// In the order in which a log's files are deleted, so that a crash meanwhile brings nothing back.
enum class FileKind {
  // Of one segment.
  draft,  // It is being compressed into this.
  plain,
  compressed,
  partial_index,
  index,
  // Of the log.
  summary,
  summary_copy,
  marks_draft,
  marks,
  imported,
};

/// One segment of a producer's log. Number 0 stands for the log itself.
struct SegmentName {
  std::string root;  // Readers make a name for each batch, and a Path takes an allocation for each of its parts.
  u64 producer = 0;
  u32 number = 0;
  u32 edition = 0;  // Rises when it is thinned into a file of its own.

  os::Path folder() const;
  os::Path path(FileKind kind = FileKind::plain) const;
  os::Path index_path() const { return path(FileKind::index); }
  SegmentHeader header(u32 version = kFormatVersion) const;
  /// Throws TooNew if that is what the first bytes of its file say.
  void check_version(FileKind kind, std::string_view start) const;
};

struct ListedFile {
  u32 number;
  u32 edition;
  FileKind kind;
  u64 bytes;
  bool is_recent;  // The system may not have written it to disk yet, and NFS may be keeping some of it back.
};

/// The logs under `root`, and the files of one, in order. Other files are passed over.
std::vector<u64> list_logs(const os::Path& root);
std::vector<ListedFile> list_files(const os::Path& root, u64 producer);

struct FileStatus {
  u64 size;
  u64 links;
  u64 modified;  // In nanoseconds since 1970.

  bool operator==(const FileStatus&) const = default;
};

/// As a network's server has it, and not as this host remembers it. That also renews what it remembers of the contents.
/// Nothing if the file has gone.
std::optional<FileStatus> fresh_status(const os::Path& path);
std::optional<FileStatus> fresh_status(const os::Fd& file);

/// What a file of this size takes.
inline u64 on_disk(u64 bytes) { return detail::round_up(bytes, kDiskBlockBytes); }

// What is missing, or what the disk cannot give back, is damage like any other. These throw only for other faults.
os::Fd open_if_able(const os::Path& path);
std::optional<std::string_view> read_if_able(const os::Fd& file, u64 offset, std::span<char> buffer);
std::string read_if_able(const os::Path& path);

/// Writes in place, for contents that have a checksum. Unlike a rename, that needs no room and starts no disk I/O.
/// False if it failed.
bool overwrite(const os::Path& path, std::string_view contents);

}  // namespace perdix::history
