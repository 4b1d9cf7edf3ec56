// Preloaded into bindfs, this makes a file system with no locks. With NO_FIFOS set, it has no FIFOs either.
// It renames nothing while there is a file at the path in OUTAGE.
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

namespace {

int refuse(int code) {
  errno = code;
  return -1;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
extern "C" int flock(int /*file*/, int /*operation*/) { return refuse(ENOLCK); }

extern "C" int mkfifo(const char* path, mode_t mode) noexcept {
  if (std::getenv("NO_FIFOS") != nullptr) return refuse(EPERM);
  return static_cast<int>(syscall(SYS_mknodat, AT_FDCWD, path, mode | S_IFIFO, 0));
}

extern "C" int rename(const char* from, const char* to) noexcept {
  const char* const outage = std::getenv("OUTAGE");
  if (outage != nullptr && access(outage, F_OK) == 0) return refuse(EIO);
  return static_cast<int>(syscall(SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, 0));
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
