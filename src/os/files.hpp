#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "os/fd.hpp"

namespace perdix::os {

using Path = std::filesystem::path;

/// Close-on-exec, and private to this user if it is created.
Fd open_file(const Path& path, int flags);
std::uint64_t file_size(const Fd& file);
/// What 'ulimit -f' allows this process.
std::uint64_t largest_file();

/// Shorter than `buffer` only at the end of the file.
std::string_view read_at(const Fd& file, std::uint64_t offset, std::span<char> buffer);
void write_at(const Fd& file, std::uint64_t offset, std::string_view bytes, const Path& path);

/// Stops early once it has more than `max_bytes` bytes.
std::string read_file(const Path& path, std::size_t max_bytes = std::string::npos);
/// Readers see the old contents or the new, never a part.
void replace_file(const Path& path, std::string_view contents);
/// The same after a power cut too.
void replace_file_durably(const Path& path, std::string_view contents);

/// Throws if the folder exists and is another user's, or open to one.
void check_private_directory(const Path& path);
/// Creates the folder and its missing parents for this user alone.
void make_private_directory(const Path& path);

/// Empty if the folder cannot be read.
std::vector<Path> names_in(const Path& folder);

/// Creates it as a FIFO. The kernel keeps the locks of those itself, so they work on a file system that has none, and
/// never reach another host.
Fd open_lock_file(const Path& path);
/// An exclusive lock that lasts as long as the descriptor, and so no longer than its process.
std::optional<Fd> try_lock(const Path& path);
bool is_locked(const Path& path);
/// Locks an open file as far as its file system lets it, which can be not at all. False only if another holds it.
bool lock_if_able(const Fd& file);

}  // namespace perdix::os
