// Preloaded into perdixd, this makes history's disk fail on request. DISK_FAULTS names a folder with these files:
//
//   write    while it is there, writes fail half way, with the errno in it
//   spared   each process still gets this many of those writes through
//   sync     like `write`, for syncs; with 0 they hang, having made the file `hanging`
//   read     reads fail that touch the 4 KiB of a plain segment at the offset in it
//   synced   gets the path of each file and folder that is synced
//
// It makes its own system calls, so that it needs nothing of a sanitizer's runtime.
#undef _FORTIFY_SOURCE  // It would define pread too.
#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>

namespace {

using Text = std::array<char, 4096>;

constexpr long kNoFault = -1;
constexpr long kSectorBytes = 4096;

long open_control(const char* name, int flags) {
  const char* folder = std::getenv("DISK_FAULTS");
  if (folder == nullptr) return -1;
  Text path{};
  std::snprintf(path.data(), path.size(), "%s/%s", folder, name);
  return syscall(SYS_openat, AT_FDCWD, path.data(), flags | O_CLOEXEC, 0600);
}

long fault(const char* name) {
  const long file = open_control(name, O_RDONLY);
  if (file < 0) return kNoFault;
  std::array<char, 32> number{};
  syscall(SYS_read, file, number.data(), number.size() - 1);
  syscall(SYS_close, file);
  return std::strtol(number.data(), nullptr, 10);
}

void append(const char* name, const Text& line) {
  const long file = open_control(name, O_WRONLY | O_CREAT | O_APPEND);
  syscall(SYS_write, file, line.data(), std::strlen(line.data()));
  syscall(SYS_close, file);
}

/// With a newline.
Text path_of(int file) {
  std::array<char, 32> link{};
  std::snprintf(link.data(), link.size(), "/proc/self/fd/%d", file);
  Text path{};
  const long size = syscall(SYS_readlinkat, AT_FDCWD, link.data(), path.data(), path.size() - 2);
  if (size > 0) path.at(size) = '\n';
  return path;
}

bool is_in_history(const Text& path) {
  return std::strstr(path.data(), "/history/") != nullptr || std::strstr(path.data(), "/history\n") != nullptr;
}

long write_fault(int file) {
  static std::atomic<long> writes;
  const long code = fault("write");
  return code == kNoFault || !is_in_history(path_of(file)) || writes++ < fault("spared") ? kNoFault : code;
}

int failing(long code) {
  errno = static_cast<int>(code);
  return -1;
}

int sync_by(long call, int file) {
  const Text path = path_of(file);
  if (!is_in_history(path)) return static_cast<int>(syscall(call, file));
  long code = fault("sync");
  if (code == 0) append("hanging", path);
  for (const timespec pause{0, 5'000'000}; code == 0; code = fault("sync")) syscall(SYS_nanosleep, &pause, nullptr);
  if (code != kNoFault) return failing(code);
  const long result = syscall(call, file);
  if (result == 0) append("synced", path);
  return static_cast<int>(result);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
extern "C" int fsync(int file) { return sync_by(SYS_fsync, file); }
extern "C" int fdatasync(int file) { return sync_by(SYS_fdatasync, file); }

extern "C" ssize_t pwrite(int file, const void* bytes, size_t size, off_t offset) {
  const long code = write_fault(file);
  if (code == kNoFault) return syscall(SYS_pwrite64, file, bytes, size, offset);
  syscall(SYS_pwrite64, file, bytes, size / 2, offset);
  return failing(code);
}

extern "C" ssize_t pwritev(int file, const iovec* parts, int count, off_t offset) {
  const long code = write_fault(file);
  if (code == kNoFault) return syscall(SYS_pwritev, file, parts, count, offset, 0L);
  syscall(SYS_pwrite64, file, parts[0].iov_base, parts[0].iov_len / 2, offset);
  return failing(code);
}

extern "C" ssize_t pread(int file, void* bytes, size_t size, off_t offset) {
  const long bad = fault("read");
  const bool touches = bad != kNoFault && offset < bad + kSectorBytes && bad < offset + static_cast<off_t>(size);
  if (touches && std::strstr(path_of(file).data(), ".log\n") != nullptr) return failing(EIO);
  return syscall(SYS_pread64, file, bytes, size, offset);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
