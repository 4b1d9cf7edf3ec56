// Which host may write a history, where several can reach it and no lock is seen by all of them.
//
// The folder `owner` holds one empty file, the token, called ID.MILLISECONDS. Its owner beats by renaming it to the
// present time. Of two hosts that rename one file, only one succeeds, on a network's file system too.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "os/files.hpp"
#include "streams/stream.hpp"

namespace perdix::history {

/// A daemon beats this often while it has producers, and writes nothing when its last beat is older.
constexpr std::chrono::seconds kBeatInterval{4};
constexpr std::chrono::seconds kSilentAfter{20};

struct Token {
  /// Its owner has left, and no log was unfinished.
  bool is_released() const { return milliseconds == 0; }
  bool operator==(const Token&) const = default;

  std::string owner;
  detail::u64 milliseconds = 0;  // Since 1970, by the owner's clock.
};

/// Nothing if there is none, or it cannot be read.
std::optional<Token> read_token(const os::Path& history);

/// False if the history's token is no longer `from`. Throws if the disk refuses.
bool replace_token(const os::Path& history, const std::optional<Token>& from, const Token& to);

/// The wall time of the last beat. Nothing if there is no token, or it is released.
std::optional<detail::u64> last_heard(const os::Path& history);

}  // namespace perdix::history
