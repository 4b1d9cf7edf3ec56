#include <utility>

#include "cli/shared_flags.hpp"
#include "flags/values.hpp"
#include "streams/name.hpp"

namespace perdix::cli {

int tail(Flags& flags) {
  CatOptions options{.last_lines = 10};
  add_cat_flags(flags, options);
  const auto take_lines = [&options](const std::string& text) {
    options.last_lines = flags::parse_number<detail::u64>(text);
    if (!options.last_lines) throw WrongUsage(streams::quoted(text) + " is not a number of lines");
  };
  flags.option("-n,--lines", "LINES", take_lines, "How many lines of each stream (10); -5 is short for -n 5")
      .takes_bare_number();
  add_hosts(flags, options.hosts);
  flags.advise("--tail", "did you mean '--lines'?");
  flags.parse();
  print_streams(std::move(options));
  return 0;
}

}  // namespace perdix::cli
