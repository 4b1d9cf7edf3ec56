#include <CLI/CLI.hpp>
#include <algorithm>
#include <map>

#include "flags/config.hpp"
#include "flags/flags.hpp"
#include "flags/slips.hpp"
#include "os/process.hpp"

namespace perdix::flags {
namespace {

// CLI11 takes "[a,b]" for a list, and "--name=" for a flag whose value comes next. This follows those while it parses.
constexpr char kShield = '\x01';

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
  if (flag.form == Flag::Form::rest) app.positionals_at_end();
  return option;
}

struct Parser {
  explicit Parser(const std::deque<Flag>& declared) {
    for (const Flag& flag : declared) options[&flag] = declare(app, flag);
    for (const Flag& flag : declared) {
      for (const Flag* other : flag.excluded) options[&flag]->excludes(options[other]);
    }
  }

  void parse(std::vector<std::string> arguments) {
    for (std::string& each : arguments) {
      if (each.ends_with(']') || each.ends_with('=') || each.ends_with(kShield)) each += kShield;
    }
    std::ranges::reverse(arguments);
    app.parse(arguments);
  }

  /// The arguments that nothing took.
  std::vector<std::string> extras() const {
    std::vector<std::string> extras = app.remaining();  // With the -- that ends the flags, which is no mistake.
    if (const auto mark = std::ranges::find(extras, "--"); mark != extras.end()) extras.erase(mark);
    for (std::string& each : extras) std::erase(each, kShield);
    return extras;
  }

  std::vector<Given> given() const {
    std::vector<Given> all;
    std::map<const Flag*, std::size_t> counts;
    for (const CLI::Option* option : app.parse_order()) {
      const auto found = std::ranges::find_if(options, [&](const auto& each) { return each.second == option; });
      if (found == options.end()) continue;  // --help.
      std::string value = option->results().at(counts[found->first]++);
      if (value.ends_with(kShield)) value.pop_back();
      all.push_back({found->first, std::move(value)});
    }
    return all;
  }

  CLI::App app;
  std::map<const Flag*, CLI::Option*> options;
};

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

void give_all(Flag& flag, const std::vector<Given>& given, const Config& config) {
  for (const Given& each : given) {
    if (each.flag != &flag) continue;
    flag.is_given = true;
    give(flag, each.value, "");
  }
  if (!flag.is_configurable) return;
  const auto give_setting = [&](const std::string& value, const std::string& source) {
    if (flag.note_setting) flag.note_setting(value);
    if (!flag.is_given) give(flag, value, " from " + source);
  };
  if (const auto value = os::variable(variable_of(flag).c_str())) {
    give_setting(*value, variable_of(flag));
  } else if (const auto found = config.values.find(&flag); found != config.values.end()) {
    for (const std::string& each : found->second) give_setting(each, config.path);
  }
}

}  // namespace

std::vector<Given> Flags::given_in(const std::vector<std::string>& arguments) const {
  Parser parser(declared_);
  try {
    parser.parse(with_numbers_named(arguments, declared_));
  } catch (const CLI::ParseError&) {
    return parser.given();  // It reads all the arguments before it checks them.
  }
  return parser.given();
}

void Flags::parse() {
  if (inspect_) {
    inspect_(*this);
    throw Answer{};
  }
  Parser parser(declared_);
  CLI::App& app = *parser.app.name(program_.name)->description(program_.summary);
  if (!program_.version.empty()) app.set_version_flag("--version", program_.name + " " + program_.version);
  try {
    parser.parse(with_numbers_named(arguments_, declared_));
  } catch (const CLI::CallForHelp&) {
    throw Answer{app.help() + program_.example.help()};
  } catch (const CLI::CallForVersion& version) {
    throw Answer{std::string(version.what()) + '\n'};
  } catch (const CLI::ParseError& error) {
    // A misspelt flag explains whatever else is wrong.
    if (const std::vector<std::string> extras = parser.extras(); !extras.empty()) refuse(extras);
    std::string message = error.what();
    std::erase(message, kShield);
    throw WrongUsage(message);
  }

  const Config config = read_config(declared_, program_.section);
  const std::vector<Given> given = parser.given();
  for (Flag& flag : declared_) give_all(flag, given, config);
}

}  // namespace perdix::flags
