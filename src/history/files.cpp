#include "history/files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>
#include <cstdio>
#include <ctime>
#include <memory>
#include <tuple>

#include "os/bytes.hpp"
#include "streams/name.hpp"

namespace perdix::history {
namespace {

// By FileKind.
constexpr std::array kFileNames{"draft",   "log",          "packed",    "partial", "index",
                                "summary", "summary.copy", "marks.new", "marks",   "imported"};
constexpr std::time_t kRecentSeconds = 120;

std::string file_name(u32 number, u32 edition, FileKind kind) {
  const char* word = kFileNames.at(static_cast<std::size_t>(kind));
  if (kind >= FileKind::summary) return word;
  std::array<char, 16> digits{};
  std::snprintf(digits.data(), digits.size(), "%08u", number);
  return digits.data() + (edition != 0 ? "-" + std::to_string(edition) : "") + "." + word;
}

u64 checksum_of(const SegmentHeader& header) {
  return checksum(os::bytes_of(header).substr(0, offsetof(SegmentHeader, checksum)));
}

bool is_damage(const os::SystemError& error) {
  // File systems that keep checksums of their own report a mismatch as one of the last two.
  return std::ranges::count(std::array{ENOENT, ENOTDIR, EISDIR, EIO, ESTALE, EBADMSG, EUCLEAN}, error.code()) != 0;
}

bool has_gone(int error) { return error == ENOENT || error == ESTALE; }

template <class Visit>
void for_each_name(const os::Path& path, Visit visit) {
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(path.c_str()), closedir);
  if (!folder && (errno == ENOTDIR || has_gone(errno))) return;
  if (!folder) os::fail("cannot read", path.native());
  for (errno = 0; const dirent* entry = readdir(folder.get()); errno = 0) visit(dirfd(folder.get()), entry->d_name);
  if (errno != 0 && !has_gone(errno)) os::fail("cannot read", path.native());
}

constexpr u64 nanoseconds_of(u64 seconds, u64 rest) { return (seconds * 1'000'000'000) + rest; }

/// Sets errno if it gives nothing.
std::optional<FileStatus> ask_server(int folder, const char* path, int flags) {
  struct statx status{};
  if (statx(folder, path, flags | AT_STATX_FORCE_SYNC, STATX_SIZE | STATX_NLINK | STATX_MTIME, &status) != 0) return {};
  return FileStatus{status.stx_size, status.stx_nlink,
                    nanoseconds_of(status.stx_mtime.tv_sec, status.stx_mtime.tv_nsec)};
}

}  // namespace

std::optional<FileStatus> fresh_status(const os::Path& path) {
  const std::optional<FileStatus> status = ask_server(AT_FDCWD, path.c_str(), 0);
  // Old kernels and some containers lack the call. Opening a file asks the server too.
  return status || has_gone(errno) ? status : fresh_status(open_if_able(path));
}

std::optional<FileStatus> fresh_status(const os::Fd& file) {
  if (!file) return std::nullopt;
  if (const auto status = ask_server(file.get(), "", AT_EMPTY_PATH); status || has_gone(errno)) return status;
  struct stat status{};
  if (fstat(file.get(), &status) != 0) return std::nullopt;
  return FileStatus{static_cast<u64>(status.st_size), status.st_nlink,
                    nanoseconds_of(status.st_mtim.tv_sec, status.st_mtim.tv_nsec)};
}

os::Path SegmentName::folder() const { return os::Path(root) / streams::producer_text(producer); }
os::Path SegmentName::path(FileKind kind) const { return folder() / file_name(number, edition, kind); }

SegmentHeader SegmentName::header(u32 version) const {
  SegmentHeader header{.version = version, .number = number, .producer = producer};
  header.checksum = checksum_of(header);
  return header;
}

void SegmentName::check_version(FileKind kind, std::string_view start) const {
  if (start.size() < sizeof(SegmentHeader)) return;
  // A damaged header costs nothing: the file's name says the rest, and each chunk vouches for itself.
  const auto found = os::load<SegmentHeader>(start);
  if (found.checksum == checksum_of(found) && found.version > kFormatVersion) {
    throw TooNew(path(kind).native() + " has history format " + std::to_string(found.version) +
                 " and this perdix reads up to " + std::to_string(kFormatVersion) + "; upgrade perdix");
  }
}

std::vector<u64> list_logs(const os::Path& root) {
  std::vector<u64> producers;
  for_each_name(root, [&](int /*folder*/, std::string_view name) {
    u64 producer = 0;
    std::from_chars(name.data(), name.data() + name.size(), producer, 16);
    if (name == streams::producer_text(producer)) producers.push_back(producer);
  });
  std::ranges::sort(producers);
  return producers;
}

std::vector<ListedFile> list_files(const os::Path& root, u64 producer) {
  std::vector<ListedFile> files;
  const std::time_t recent = std::time(nullptr) - kRecentSeconds;
  for_each_name(SegmentName{root, producer}.folder(), [&](int folder, const std::string& name) {
    u32 number = 0;
    const char* rest = std::from_chars(name.data(), name.data() + name.size(), number).ptr;
    u32 edition = 0;
    if (*rest == '-') rest = std::from_chars(rest + 1, name.data() + name.size(), edition).ptr;
    const auto* const word = std::ranges::find(kFileNames, std::string_view(*rest == '.' ? rest + 1 : rest));
    if (word == kFileNames.end()) return;
    const auto kind = static_cast<FileKind>(word - kFileNames.begin());
    if (name != file_name(number, edition, kind) || (number == 0 && kind < FileKind::summary)) return;
    struct stat status{};
    if (fstatat(folder, name.c_str(), &status, 0) != 0 && has_gone(errno)) return;
    files.push_back({number, edition, kind, static_cast<u64>(status.st_size), status.st_mtime > recent});
  });
  std::ranges::sort(files, {}, [](const ListedFile& file) { return std::tuple(file.number, file.edition, file.kind); });
  return files;
}

os::Fd open_if_able(const os::Path& path) {
  try {
    // Files are often missing, and an exception takes longer than the call.
    const int file = os::retry([&] { return open(path.c_str(), O_RDONLY | O_CLOEXEC); });
    return file < 0 && errno == ENOENT ? os::Fd() : os::Fd::checked(file, "cannot open", path.native());
  } catch (const os::SystemError& error) {
    if (!is_damage(error)) throw;
    return {};
  }
}

std::optional<std::string_view> read_if_able(const os::Fd& file, u64 offset, std::span<char> buffer) {
  try {
    return file ? os::read_at(file, offset, buffer) : std::string_view();
  } catch (const os::SystemError& error) {
    if (!is_damage(error)) throw;
    return std::nullopt;
  }
}

std::string read_if_able(const os::Path& path) {
  const os::Fd file = open_if_able(path);
  std::string contents(fresh_status(file).value_or(FileStatus{}).size, '\0');
  contents.resize(read_if_able(file, 0, contents).value_or("").size());
  return contents;
}

bool overwrite(const os::Path& path, std::string_view contents) {
  try {
    const os::Fd file = os::open_file(path, O_WRONLY | O_CREAT);
    os::write_at(file, 0, contents, path);
    return os::file_size(file) == contents.size() || ftruncate(file.get(), static_cast<off_t>(contents.size())) == 0;
  } catch (const os::SystemError&) {
    return false;
  }
}

}  // namespace perdix::history
