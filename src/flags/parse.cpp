#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <map>
#include <sstream>

#include "flags/config.hpp"
#include "flags/flags.hpp"
#include "os/process.hpp"

namespace perdix::flags {
namespace {

// CLI11 takes "[a,b]" for a list and "++" for the end of a command. This goes in front of each value while it parses.
constexpr char kShield = '\x01';

// The commands that have flags in the config file. perdixd reads it too, and must tell their sections from slips.
constexpr std::array kSections{"attach", "bridge"};

/// A program's values in the config file.
struct Settings {
  std::string path;
  std::map<const Flag*, std::vector<std::string>> values;
};

std::string variable_of(const Flag& flag) {
  std::string name = "PERDIX_";
  for (const char c : flag.name().substr(2)) name += c == '-' ? '_' : static_cast<char>(c - 'a' + 'A');
  return name;
}

CLI::Option* declare(CLI::App& app, const Flag& flag) {
  const std::string names = flag.names.size() == 1 ? flag.name() : flag.names.front() + ',' + flag.name();
  const std::string help = flag.help + (flag.is_configurable ? " (" + variable_of(flag) + ")" : "");
  if (flag.form == Flag::Form::toggle) return app.add_flag(names)->description(help)->disable_flag_override();
  CLI::Option* option = app.add_option(names)->description(help)->type_name(flag.value_name);
  option->required(flag.is_required);
  if (flag.is_repeatable) option->take_all();
  if (flag.is_repeatable && !flag.is_named()) option->expected(1, -1)->allow_extra_args();
  return option;
}

const Flag& flag_for(const std::string& key, const std::deque<Flag>& declared) {
  std::string name = "--" + CLI::detail::to_lower(key);
  std::ranges::replace(name, '_', '-');
  std::string known;
  for (const Flag& flag : declared) {
    if (!flag.is_configurable) continue;
    if (flag.name() == name) return flag;
    known += (known.empty() ? "" : ", ") + flag.name().substr(2);
  }
  throw Error("'" + key + "' is not one of " + known +
              "; perdixd's flags come first, and a command's under its [name]");
}

Settings read_settings(const std::deque<Flag>& declared, const std::string& section) {
  const auto path = std::ranges::any_of(declared, &Flag::is_configurable) ? config_file() : std::nullopt;
  if (!path) return {};
  const std::string contents = read_config(*path);
  Settings settings{*path};
  try {
    const TidyConfig tidy(contents);
    std::istringstream text(tidy.text());
    for (const CLI::ConfigItem& item : CLI::ConfigTOML().from_config(text)) {
      if (item.name == "++" || item.name == "--") continue;  // A section's beginning and end.
      const std::string place = CLI::detail::join(item.parents, ".");
      if (!place.empty() && std::ranges::count(kSections, place) == 0) {
        throw Error("[" + place + "] takes no settings; perdixd's flags come first, under no heading");
      }
      if (place != section) continue;
      const Flag& flag = flag_for(item.name, declared);
      std::vector<std::string>& values = settings.values[&flag];
      for (const std::string& input : item.inputs) {
        if (!input.empty() && input != "%%") values.push_back(tidy.value(input));  // Those stand between two lists.
      }
      if (values.size() > 1 && !flag.is_repeatable) throw Error("'" + item.name + "' takes just one value");
    }
  } catch (const Error& error) {
    throw Error(settings.path + ": " + error.what());
  }
  return settings;
}

bool is_true(const std::string& value) {
  const std::string word = CLI::detail::to_lower(value);
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  throw Error("'" + value + "' is neither true nor false");
}

/// `source` is empty for the command line.
void give(const Flag& flag, const std::string& value, const std::string& source) {
  try {
    if (flag.form != Flag::Form::toggle || source.empty() || is_true(value)) flag.take(value);
  } catch (const Error& error) {
    throw WrongUsage((flag.is_named() ? flag.name() + source + ": " : "") + error.what());
  }
}

void give_all(const Flag& flag, const std::vector<Word>& words, const Settings& settings) {
  for (const Word& word : words) {
    if (word.flag == &flag && (word.is_value || flag.form == Flag::Form::toggle)) give(flag, word.text, "");
  }
  if (!flag.is_configurable) return;
  const auto give_setting = [&](const std::string& value, const std::string& source) {
    if (flag.note_setting) flag.note_setting(value);
    if (std::ranges::count(words, &flag, &Word::flag) == 0) give(flag, value, " from " + source);
  };
  if (const auto value = os::variable(variable_of(flag).c_str())) {
    give_setting(*value, variable_of(flag));
  } else if (const auto found = settings.values.find(&flag); found != settings.values.end()) {
    for (const std::string& each : found->second) give_setting(each, settings.path);
  }
}

}  // namespace

void Flags::parse() const {
  if (inspect_) {
    inspect_(*this);
    throw Answer{};
  }
  CLI::App app(program_.summary, program_.name);
  if (!program_.version.empty()) app.set_version_flag("--version", program_.name + " " + program_.version);
  std::map<const Flag*, CLI::Option*> options;
  for (const Flag& flag : declared_) options[&flag] = declare(app, flag);
  for (const Flag& flag : declared_) {
    for (const Flag* other : flag.excluded) options[&flag]->excludes(options[other]);
  }

  const std::vector<Word> words = split(arguments_);
  std::vector<std::string> reversed;
  reversed.reserve(words.size());
  for (const Word& word : words) reversed.push_back(word.is_value ? kShield + word.text : word.text);
  std::ranges::reverse(reversed);
  try {
    app.parse(reversed);
  } catch (const CLI::CallForHelp&) {
    throw Answer{app.help()};
  } catch (const CLI::CallForVersion& version) {
    throw Answer{std::string(version.what()) + '\n'};
  } catch (const CLI::ParseError& error) {
    std::string message = error.what();
    std::erase(message, kShield);
    throw WrongUsage(message);
  }

  const Settings settings = read_settings(declared_, program_.section);
  for (const Flag& flag : declared_) give_all(flag, words, settings);
}

}  // namespace perdix::flags
