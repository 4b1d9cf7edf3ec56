// What the scripts in completions/ run. The first line is 0, or the number of words at the line's end that are another
// program's command line. Each further line is an offer: for bash as it is to be inserted, for zsh with a tab and help.
#include <algorithm>
#include <array>

#include "cli/commands.hpp"
#include "client/location.hpp"
#include "cursors/file.hpp"
#include "output/output.hpp"
#include "protocol/dial.hpp"
#include "shell/bash_line.hpp"
#include "streams/name.hpp"
#include "terminal/keys.hpp"

namespace perdix::cli {
namespace {

using flags::Given;
using terminal::Key;

constexpr std::array kSignals{"HUP", "INT", "QUIT", "ABRT", "KILL", "USR1", "USR2", "TERM", "CONT", "STOP", "TSTP"};
constexpr std::chrono::seconds kTimeout{2};

struct Offers {
  struct Offer {
    std::string word;
    std::string help;
  };

  std::vector<Offer> words;
  /// If the cursor is in another program's command line, which the shell knows better: how many words that has so far.
  std::optional<std::size_t> command_words;
};

std::vector<std::string> key_names() {
  std::vector<std::string> names;
  for (const char32_t code : {Key::tab, Key::enter, Key::escape, Key::backspace}) names.push_back(key_name(Key{code}));
  for (char32_t code = Key::up; code < Key::f1 + 12; ++code) names.push_back(key_name(Key{code}));
  for (char32_t code = 'a'; code <= 'z'; ++code) names.push_back(key_name(Key{code, Key::ctrl}));
  return names;
}

std::vector<streams::Info> known_streams(Patterns hosts) {
  const protocol::List all{.every_run = true};
  if (hosts.empty()) {
    if (auto daemon = protocol::connect_if_running(protocol::Instance::from_environment())) {
      return client::list_streams(*daemon, all, kTimeout);
    }
    hosts.push_back(streams::host_name());
  }
  return client::Location(hosts).list(all);
}

/// Earlier runs only once an `@` has been typed.
std::vector<std::string> stream_names(const std::vector<Given>& before, std::string_view typed) {
  Patterns hosts;
  for (const auto& [flag, value] : before) {
    if (flag->kind == Kind::host) hosts.push_back(value);
  }
  std::vector<std::string> names;
  for (const streams::Info& info : known_streams(hosts)) {
    if (!info.superseded || typed.size() > info.definition.name.size()) names.push_back(info.title());
  }
  return names;
}

std::vector<std::string> values_of(const Flag& flag, const std::vector<Given>& before, std::string_view typed) {
  switch (flag.kind) {
    case Kind::stream: return stream_names(before, typed);
    case Kind::key: return key_names();
    case Kind::signal: return {kSignals.begin(), kSignals.end()};
    case Kind::host: return client::Location::known_hosts();
    case Kind::cursor: return cursors::File::names_in(protocol::Instance::from_environment().cursors());
    default: return flag.choices;
  }
}

void offer_flags(const Flags& flags, const std::vector<Given>& before, Offers& offers) {
  const auto is_given = [&](const Flag* flag) { return std::ranges::count(before, flag, &Given::flag) > 0; };
  for (const Flag& flag : flags.declared()) {
    if (!flag.is_named() || (is_given(&flag) && !flag.is_repeatable)) continue;
    if (std::ranges::any_of(flag.excluded, is_given)) continue;
    for (const std::string& name : flag.names) offers.words.push_back({name, flag.help});
  }
  offers.words.push_back({"--help", "List the flags"});
}

Offers offers_in_command(const Flags& flags) {
  const std::string& typed = flags.arguments().back();
  std::vector<std::string> arguments = flags.arguments();
  std::vector<Given> before;
  // Which flag would take a last argument that begins so. No other argument has a NUL.
  const auto taker_of = [&](const std::string& start) -> const Flag* {
    arguments.back() = start + '\0';
    before = flags.given_in(arguments);
    const Given last = before.empty() ? Given{} : before.back();
    return last.value.ends_with('\0') ? last.flag : nullptr;
  };
  const bool may_be_flag = taker_of("--flag") == nullptr && std::ranges::count(arguments, "--") == 0;
  const bool is_flag = may_be_flag && typed.starts_with('-');
  const std::size_t name_size = is_flag && typed.starts_with("--") ? typed.find('=') + 1 : 0;
  const Flag* const flag = taker_of(typed.substr(0, name_size));
  if (flag != nullptr) before.pop_back();

  Offers offers;
  if (name_size == 0 && may_be_flag && (is_flag || flag == nullptr)) {
    offer_flags(flags, before, offers);
  } else if (flag != nullptr && flag->kind == Kind::command) {
    offers.command_words = std::ranges::count(before, flag, &Given::flag) + 1;
  } else if (flag != nullptr) {
    for (const std::string& value : values_of(*flag, before, typed.substr(name_size))) {
      // Such a name can only come after --.
      if (name_size == 0 && may_be_flag && value.starts_with('-')) continue;
      offers.words.push_back({typed.substr(0, name_size) + value, ""});
    }
  }
  return offers;
}

/// What could stand for the last of `perdix`'s arguments, which is its start. It starts no daemon.
Offers offers_for(const std::vector<std::string>& arguments) {
  Offers offers;
  for (const Command& command : all_commands()) {
    if (command.summary == nullptr) continue;
    const bool is_for_help = arguments.size() == 2 && arguments.front() == "help";
    if (arguments.size() == 1 || is_for_help) offers.words.push_back({command.name, command.summary});
    if (arguments.size() < 2 || arguments.front() != command.name) continue;
    Flags flags({.example = flags::Example(command.example)}, {arguments.begin() + 1, arguments.end()});
    flags.only_inspect([&offers](const Flags& declared) { offers = offers_in_command(declared); });
    try {
      command.run(flags);
    } catch (const flags::Answer&) {
      break;
    }
  }
  if (arguments.size() == 1 && arguments.back().starts_with('-')) {
    offers.words = {{"--help", "List the commands"}, {"--version", "Print the version"}};
  }
  std::erase_if(offers.words, [&](const Offers::Offer& offer) {
    // A shell lists its offers on the terminal as they are, and a host may be called anything.
    return !offer.word.starts_with(arguments.back()) || streams::escaped(offer.word) != offer.word;
  });
  return offers;
}

}  // namespace

int complete(Flags& flags) {
  bool for_bash = false;
  std::vector<std::string> words;
  flags.toggle("--bash", for_bash, "WORDS are the line up to the cursor, and the part of it to replace");
  flags.rest("WORDS", words, "The arguments up to the cursor").required();
  flags.parse();

  std::optional<shell::BashLine> line;
  if (for_bash) {
    line.emplace(words.front(), words.back());
    words.assign(line->words.begin() + 1, line->words.end());
  }
  const Offers offers = offers_for(words);
  std::string text = std::to_string(offers.command_words.value_or(0)) + '\n';
  for (const Offers::Offer& offer : offers.words) {
    text += (line ? line->replacement(offer.word) : offer.word + '\t' + offer.help) + '\n';
  }
  output::print(text);
  return 0;
}

}  // namespace perdix::cli
