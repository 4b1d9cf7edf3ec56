// What a command of `perdix` is. Each declares its flags in its own file, as flags/flags.hpp shows.
#pragma once

#include <string>
#include <vector>

#include "flags/flags.hpp"

namespace perdix::cli {

using flags::Flag;
using flags::Flags;
using flags::Kind;
using flags::WrongUsage;

struct Command {
  const char* name;
  const char* summary;  // Null for a command that only perdix's own programs and scripts run.
  /// Returns the exit status, or throws an Error to fail with a message.
  int (*run)(Flags& flags);
};

using Patterns = std::vector<std::string>;

inline Flag& add_patterns(Flags& flags, Patterns& patterns) {
  return flags.positional("PATTERN", patterns, "Names or groups; * stops at /, ** does not, NAME@1 is a first run")
      .completes(Kind::stream);
}

}  // namespace perdix::cli
