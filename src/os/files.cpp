#include "os/files.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

namespace perdix::os {
namespace {

// NOLINTNEXTLINE(misc-no-recursion): once for each missing part of the path.
void create_with_parents(const Path& folder) {
  const auto create = [&] { return mkdir(folder.c_str(), 0700) == 0 || errno == EEXIST; };
  if (create()) return;
  if (errno == ENOENT && folder.has_relative_path() && folder.has_parent_path()) {
    create_with_parents(folder.parent_path());
    if (create()) return;
  }
  fail("cannot create", folder.native());
}

void replace(const Path& path, std::string_view contents, bool syncs) {
  const Path draft = path.native() + ".new";
  const Fd file = open_file(draft, O_WRONLY | O_CREAT | O_TRUNC);
  write_at(file, 0, contents, draft);
  if (syncs && fdatasync(file.get()) != 0) fail("cannot write to", draft.native());
  if (rename(draft.c_str(), path.c_str()) != 0) fail("cannot replace", path.native());
  // Not every file system can sync a folder.
  if (syncs && fsync(open_file(path.parent_path(), O_RDONLY | O_DIRECTORY).get()) != 0 && errno != EINVAL) {
    fail("cannot replace", path.native());
  }
}

}  // namespace

Fd open_file(const Path& path, int flags) {
  return Fd::checked(retry([&] { return open(path.c_str(), flags | O_CLOEXEC, 0600); }), "cannot open", path.native());
}

std::uint64_t file_size(const Fd& file) {
  struct stat status{};
  if (fstat(file.get(), &status) != 0) fail("cannot get a file's size");
  return status.st_size;
}

std::uint64_t largest_file() {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_FSIZE, &limit);
  return limit.rlim_cur;
}

std::string_view read_at(const Fd& file, std::uint64_t offset, std::span<char> buffer) {
  std::size_t done = 0;
  while (done < buffer.size()) {
    const ssize_t count = retry([&] {
      return pread(file.get(), buffer.data() + done, buffer.size() - done, static_cast<off_t>(offset + done));
    });
    if (count < 0) fail("cannot read a file");
    if (count == 0) break;
    done += count;
  }
  return {buffer.data(), done};
}

void write_at(const Fd& file, std::uint64_t offset, std::string_view bytes, const Path& path) {
  while (!bytes.empty()) {
    const ssize_t count =
        retry([&] { return pwrite(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset)); });
    if (count < 0) fail("cannot write to", path.native());
    bytes.remove_prefix(count);
    offset += count;
  }
}

std::string read_file(const Path& path, std::size_t max_bytes) {
  const Fd file = open_file(path, O_RDONLY);
  std::string contents;
  std::array<char, 16384> buffer{};
  for (;;) {
    const std::string_view piece = read_some(file.get(), buffer, path.native());
    contents += piece;
    if (piece.empty() || contents.size() > max_bytes) return contents;
  }
}

void replace_file(const Path& path, std::string_view contents) { replace(path, contents, false); }

void replace_file_durably(const Path& path, std::string_view contents) { replace(path, contents, true); }

void check_private_directory(const Path& path) {
  struct stat link{};
  struct stat status{};
  if (lstat(path.c_str(), &link) != 0 && errno == ENOENT) return;
  if (stat(path.c_str(), &status) != 0) fail("cannot use", path.native());
  if (!S_ISDIR(status.st_mode)) throw Error(path.native() + " is not a folder");
  if (link.st_uid != geteuid() || status.st_uid != geteuid()) {
    throw Error(path.native() + " belongs to another user; set PERDIX_DIR to a folder of your own");
  }
  if ((status.st_mode & (S_IRWXG | S_IRWXO)) != 0) {
    throw Error(path.native() + " is open to other users; run chmod 700 on it");
  }
}

void make_private_directory(const Path& path) {
  create_with_parents(path);
  check_private_directory(path);
}

std::vector<Path> names_in(const Path& folder) {
  std::vector<Path> names;
  std::error_code unreadable;
  for (std::filesystem::directory_iterator entry(folder, unreadable); entry != end(entry);
       entry.increment(unreadable)) {
    names.push_back(entry->path().filename());
  }
  return names;
}

Fd open_lock_file(const Path& path) {
  // Looking comes first, since a disk that is over its quota can refuse even a name that exists.
  if (access(path.c_str(), F_OK) != 0 && mkfifo(path.c_str(), S_IRUSR | S_IWUSR) != 0 && errno != EEXIST) {
    fail("cannot create", path.native());
  }
  Fd file = open_file(path, O_RDWR | O_CREAT);
  fcntl(file.get(), F_SETPIPE_SZ, 1);  // A user's pipes share a limit.
  return file;
}

std::optional<Fd> try_lock(const Path& path) {
  Fd file = open_lock_file(path);
  if (retry([&] { return flock(file.get(), LOCK_EX | LOCK_NB); }) == 0) return file;
  if (errno != EWOULDBLOCK) fail("cannot lock", path.native());
  return std::nullopt;
}

bool lock_if_able(const Fd& file) {
  return retry([&] { return flock(file.get(), LOCK_EX | LOCK_NB); }) == 0 || errno != EWOULDBLOCK;
}

bool is_locked(const Path& path) {
  const Fd file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  // When in doubt, as with no descriptor to spare, the holder is presumed to be alive.
  if (!file) return errno != ENOENT;
  if (retry([&] { return flock(file.get(), LOCK_SH | LOCK_NB); }) != 0) return errno == EWOULDBLOCK;
  flock(file.get(), LOCK_UN);  // Closing would not be enough if another thread has forked meanwhile.
  return false;
}

}  // namespace perdix::os
