#include <CLI/CLI.hpp>
#include <map>

#include "flags/flags.hpp"

namespace perdix::flags {
namespace {

// CLI11 takes "[a,b]" for a list and "++" for the end of a command. This goes in front of each value while it parses.
constexpr char kShield = '\x01';

CLI::Option* declare(CLI::App& app, const Flag& flag) {
  const std::string names = CLI::detail::join(flag.names);
  if (flag.form == Flag::Form::toggle) return app.add_flag(names)->description(flag.help)->disable_flag_override();
  CLI::Option* option = app.add_option(names)->description(flag.help)->type_name(flag.value_name);
  option->required(flag.is_required);
  if (flag.is_repeatable) option->take_all();
  if (flag.is_repeatable && !flag.is_named()) option->expected(1, -1)->allow_extra_args();
  return option;
}

void give(const Flag& flag, const std::string& value) {
  try {
    flag.take(value);
  } catch (const Error& error) {
    throw WrongUsage((flag.is_named() ? flag.name() + ": " : "") + error.what());
  }
}

}  // namespace

void Flags::parse() const {
  if (answer_) throw Answer{answer_(*this)};
  CLI::App app(program_.summary, program_.name);
  if (!program_.version.empty()) app.set_version_flag("--version", program_.name + " " + program_.version);
  std::map<const Flag*, CLI::Option*> options;
  for (const Flag& flag : declared_) options[&flag] = declare(app, flag);
  for (const Flag& flag : declared_) {
    for (const Flag* other : flag.excluded) options[&flag]->excludes(options[other]);
  }

  const std::vector<Word> words = split(arguments_);
  std::vector<std::string> reversed;
  for (auto word = words.rbegin(); word != words.rend(); ++word) {
    reversed.push_back(word->is_value ? kShield + word->text : word->text);
  }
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

  for (const Flag& flag : declared_) {
    for (const Word& word : words) {
      if (word.flag == &flag && (word.is_value || flag.form == Flag::Form::toggle)) give(flag, word.text);
    }
  }
}

}  // namespace perdix::flags
