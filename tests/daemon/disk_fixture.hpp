#pragma once

#include <gmock/gmock.h>

#include <cstdlib>

#include "support/sandbox.hpp"

namespace perdix::test {

/// An instance whose disk does as it is told, through disk_faults.cpp.
class FaultyDisk : public Sandbox {
 protected:
  FaultyDisk() {
    os::make_private_directory(controls());
    set_variable("DISK_FAULTS", controls());
    // LD_PRELOAD cannot hold a path with a space, but this can.
    set_variable("LD_LIBRARY_PATH", os::Path(PERDIX_DISK_FAULTS).parent_path().native() + ":" +
                                        os::variable("LD_LIBRARY_PATH").value_or(controls()));
    set_variable("LD_PRELOAD", os::Path(PERDIX_DISK_FAULTS).filename());
    set_variable("ASAN_OPTIONS", os::variable("ASAN_OPTIONS").value_or("") + ":verify_asan_link_order=0");
  }
  ~FaultyDisk() override {
    for (const char* name : {"write", "sync", "read"}) mend(name);
  }

  os::Path controls() const { return folder() / "faults"; }
  void fail(const char* name, long value) const { os::replace_file(controls() / name, std::to_string(value)); }
  void mend(const char* name) const { std::filesystem::remove(controls() / name); }
  std::vector<std::string> synced() const {
    return std::filesystem::exists(controls() / "synced") ? split_lines(os::read_file(controls() / "synced"))
                                                          : std::vector<std::string>();
  }

  os::Path history() const { return std::filesystem::canonical(instance_folder() / "history"); }
  /// The files and folders in it whose names end so. It may miss some while the daemon deletes others.
  std::vector<std::string> in_history(std::string_view ending = {}) const {
    std::vector<std::string> paths;
    std::error_code gone;
    for (std::filesystem::recursive_directory_iterator each(history(), gone), end; each != end; each.increment(gone)) {
      if (each->path().native().starts_with((history() / "owner").native())) continue;  // It holds no records.
      if (each->path().native().ends_with(ending)) paths.push_back(each->path());
    }
    return paths;
  }
  std::uintmax_t bytes_in_files(std::string_view ending = {}) const {
    std::uintmax_t bytes = 0;
    for (const std::string& path : in_history(ending))
      bytes += std::filesystem::is_directory(path) ? 0 : std::filesystem::file_size(path);
    return bytes;
  }

  static double metric(const std::string& name) { return std::stod(status().at("metrics/perdix_" + name)); }
  std::string daemon_log() const { return os::read_file(instance_folder() / "perdixd.log"); }
};

}  // namespace perdix::test
