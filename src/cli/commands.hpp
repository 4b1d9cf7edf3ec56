// The commands of `perdix`, a file each. They return the exit status, and throw an Error to fail with a message.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "perdix/level.hpp"
#include "protocol/messages.hpp"

namespace perdix::cli {

using Patterns = std::vector<std::string>;

struct PipeOptions {
  std::string name;
  bool tee = false;
};
int pipe(const PipeOptions& options);

struct LsOptions {
  Patterns patterns;
  bool all = false;
  bool json = false;
};
int ls(const LsOptions& options);

struct CatOptions {
  Patterns patterns;
  protocol::Follow follow = protocol::Follow::no;
  bool raw = false;
  bool plain = false;
  bool json = false;
  std::optional<std::chrono::nanoseconds> since;
  Level level = Level::trace;
};
int cat(const CatOptions& options);
int tail(const CatOptions& options, std::uint64_t lines);

int attach(const Patterns& patterns);
int pty(const std::string& name);
int status(bool json);
int stop(bool force);

/// How many streams that have ended are shown beside the live ones.
constexpr std::uint64_t kRecentlyEnded = 20;

}  // namespace perdix::cli
