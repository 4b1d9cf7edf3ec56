#include "job/leftovers.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <string>

namespace perdix::job {

Leftovers::Leftovers(std::initializer_list<int> outputs) {
  for (const int fd : outputs) {
    std::error_code unknown;
    os::Path link = std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(fd), unknown);
    struct stat file{};
    if (!unknown && fstat(fd, &file) == 0) outputs_.push_back({std::move(link), file.st_dev, file.st_ino});
  }
}

/// A container's terminal may have the same name. The name still comes first, since `stat` can hang on a network disk.
bool Leftovers::is_output(const os::Path& descriptor) const {
  std::error_code closed;
  const os::Path link = std::filesystem::read_symlink(descriptor, closed);
  return std::ranges::any_of(outputs_, [&](const Output& output) {
    struct stat file{};
    return link == output.link && stat(descriptor.c_str(), &file) == 0 && file.st_dev == output.device &&
           file.st_ino == output.inode;
  });
}

bool Leftovers::is_held_by(pid_t process) const {
  std::error_code gone;
  for (std::filesystem::directory_iterator entry("/proc/" + std::to_string(process) + "/fd", gone); entry != end(entry);
       entry.increment(gone)) {
    if (is_output(entry->path())) return true;
  }
  return false;
}

}  // namespace perdix::job
