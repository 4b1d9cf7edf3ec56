#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "os/files.hpp"

namespace perdix::os {

/// The same in all processes of one running kernel, unless a container hides it.
std::string boot_id();

/// The sockets, locks and notes by which one machine's processes find each other.
///
/// The folder lies in the host's own, since jobs with a private /tmp have nothing else in common. Sockets and locks
/// reach only as far as one kernel's view of one file system, so it is called after those, and hosts of one name never
/// meet in it. What it cannot take, for want of special files or of quota, goes to a spare folder under /tmp.
///
/// Each `entry` here is a path below `path()`, and stands for the same in the spare folder too.
class RuntimeFolder {
 public:
  /// Creates nothing.
  static RuntimeFolder in(const Path& host_folder);
  /// That very folder, with no spare.
  static RuntimeFolder at(Path folder);

  const Path& path() const { return path_; }
  /// Of this folder and, if it is in use, the spare one. No two that are alive have the same.
  std::vector<std::string> identities() const;
  /// The runtime folders of other boots and hosts.
  std::vector<Path> siblings() const;
  /// For a container that is shown another boot id than its host. If this folder is missing, it becomes a link to the
  /// sibling in which this kernel holds that lock.
  void join_holder_of(const Path& entry) const;

  /// Has `make` create it, here or else in the spare folder, and returns where.
  Path create(const Path& entry, const std::function<void(const Path&)>& make) const;
  /// Where it is, or would be.
  Path find(const Path& entry) const;
  bool has(const Path& entry) const;
  /// Everything in that folder.
  std::vector<Path> list(const Path& entry) const;
  void remove(const Path& entry) const;

  /// Nothing if it is held, in either place.
  std::optional<Fd> try_lock(const Path& entry) const;
  bool is_locked(const Path& entry) const;
  /// Replaces whatever is there.
  Fd listen(const Path& entry) const;
  /// Nothing if nobody listens.
  std::optional<Fd> connect(const Path& entry) const;

 private:
  /// The spare one only if it is this user's alone.
  std::vector<Path> places_of(const Path& entry) const;

  Path path_;
  Path spare_;
};

}  // namespace perdix::os
