// The flags that several commands have.
#pragma once

#include <chrono>
#include <optional>

#include "cli/commands.hpp"
#include "protocol/messages.hpp"

namespace perdix::cli {

Flag& add_patterns(Flags& flags, Patterns& patterns);
Flag& add_hosts(Flags& flags, Patterns& hosts);
Flag& add_cursor(Flags& flags, std::optional<std::string>& name, std::string_view help);

/// What `cat` and `tail` are asked for.
struct CatOptions {
  Patterns patterns;
  Patterns hosts;
  protocol::Follow follow = protocol::Follow::no;
  bool raw = false;
  bool plain = false;
  bool json = false;
  bool screen = false;
  std::optional<std::chrono::nanoseconds> since;
  Level level = Level::trace;
  std::optional<std::string> cursor;
  std::optional<detail::u64> last_lines;
};

/// All but --screen, --host and --lines.
void add_cat_flags(Flags& flags, CatOptions& options);
void print_streams(const CatOptions& options);

}  // namespace perdix::cli
