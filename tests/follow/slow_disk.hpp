#pragma once

#include <fcntl.h>

#include <algorithm>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "history/departures.hpp"
#include "support/sandbox.hpp"

namespace perdix::history {

/// Shows a history as another host of a network's file system may see it. A segment's bytes come late, in pieces and in
/// any order, and files appear in any order. All that holds is that a file goes only after what replaces it has come.
class SlowDisk {
 public:
  using Files = std::map<std::string, std::string>;

  explicit SlowDisk(std::uint64_t seed) : random_(seed) { std::filesystem::create_directory(root()); }

  os::Path root() const { return folder_.path() / "history"; }

  /// Takes note of what the writer has now, and brings each outstanding piece with this chance.
  void carry(const Files& written, const std::string& departures, double chance) {
    std::bernoulli_distribution comes(chance);
    const bool settles = comes(random_);
    for (const auto& [path, contents] : written) {
      if (is_appended(path)) {
        carry_pieces(path, contents, comes);
      } else if ((settles || (path.ends_with(".index") && !is_thinned(path) && comes(random_))) &&
                 files_[path].shown != contents) {
        write(path, 0, files_[path].shown = contents);
        std::filesystem::resize_file(root() / path, contents.size());
      }
    }
    if (!settles) return;
    if (std::exchange(departures_, departures) != departures) os::replace_file(departures_of(root()), departures);
    std::erase_if(files_, [&](const auto& file) {
      if (written.contains(file.first)) return false;
      std::filesystem::remove(root() / file.first);
      std::error_code not_empty;
      std::filesystem::remove((root() / file.first).parent_path(), not_empty);
      return true;
    });
  }

  bool shows_every_segment() const {
    return std::ranges::all_of(files_,
                               [this](const auto& file) { return std::filesystem::exists(root() / file.first); });
  }

 private:
  struct File {
    std::string shown;
    std::size_t size = 0;
    std::vector<std::pair<std::size_t, std::size_t>> late;
  };

  static bool is_thinned(const std::string& path) { return path.find('-') != std::string::npos; }
  static bool is_appended(const std::string& path) { return path.ends_with(".log") && !is_thinned(path); }

  void write(const std::string& path, std::size_t offset, std::string_view bytes) const {
    std::filesystem::create_directories((root() / path).parent_path());
    os::write_at(os::open_file(root() / path, O_WRONLY | O_CREAT), offset, bytes, path);
  }

  void carry_pieces(const std::string& path, std::string_view contents, std::bernoulli_distribution& comes) {
    File& file = files_[path];
    if (contents.size() < file.size) {
      // The server hears of a cut at once.
      file.size = contents.size();
      std::erase_if(file.late, [&](const auto& piece) { return piece.first >= file.size; });
      write(path, 0, "");
      std::filesystem::resize_file(root() / path, std::min(file.size, std::filesystem::file_size(root() / path)));
    }
    while (file.size < contents.size()) {
      const std::size_t size = std::min<std::size_t>(1 + (random_() % 1500), contents.size() - file.size);
      file.late.emplace_back(std::exchange(file.size, file.size + size), size);
    }
    std::erase_if(file.late, [&](const auto& piece) {
      if (!comes(random_)) return false;
      write(path, piece.first, contents.substr(piece.first, piece.second));
      return true;
    });
  }

  test::TemporaryFolder folder_;
  std::mt19937_64 random_;
  std::map<std::string, File> files_;
  std::string departures_;
};

}  // namespace perdix::history
