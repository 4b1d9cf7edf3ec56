// The flags that several commands have.
#pragma once

#include <optional>

#include "cli/commands.hpp"
#include "client/location.hpp"
#include "flags/values.hpp"
#include "output/filter.hpp"
#include "protocol/messages.hpp"
#include "streams/name.hpp"

namespace perdix::cli {

Flag& add_patterns(Flags& flags, Patterns& patterns);
Flag& add_hosts(Flags& flags, Patterns& hosts);
Flag& add_cursor(Flags& flags, std::optional<std::string>& name, std::string_view help);

/// Where `--host` leads. It tells the user if those streams cannot be read to their present ends there.
client::Location locate(const Patterns& hosts, const Patterns& patterns,
                        protocol::Follow follow = protocol::Follow::no);

/// `whose` is what it numbers, for the error.
template <class Number>
flags::Take take_number(std::optional<Number>& number, const std::string& whose) {
  return [&number, whose](const std::string& text) {
    number = flags::parse_number<Number>(text);
    if (!number) throw WrongUsage(streams::quoted(text) + " is not a " + whose + "'s number");
  };
}

/// What `cat` and `tail` are asked for.
struct CatOptions {
  Patterns patterns;
  Patterns hosts;
  protocol::Follow follow = protocol::Follow::no;
  bool raw = false;
  bool plain = false;
  bool json = false;
  bool screen = false;
  bool timestamps = false;
  std::optional<std::string> since;  // As it was typed.
  output::Filter filter;
  std::optional<std::string> cursor;
  std::optional<detail::u64> last_lines;
};

/// All but --screen, --host and --lines.
void add_cat_flags(Flags& flags, CatOptions& options);
void print_streams(CatOptions options);

}  // namespace perdix::cli
