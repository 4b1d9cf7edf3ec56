// A program's or command's flags. CLI11 stays behind this header, since it is slow to compile.
//
//   int stop(Flags& flags) {
//     bool force = false;
//     flags.toggle("--force", force, "Even while producers live");
//     flags.parse();
//
// A command does nothing before `parse`, which does not return when only help or completions are wanted.
#pragma once

#include <perdix/error.hpp>

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace perdix::flags {

/// Ends the program with status 2, and a pointer to --help.
class WrongUsage : public Error {
 public:
  using Error::Error;
};

/// Thrown by `parse` with all that the program has to print: its help or version.
struct Answer {
  std::string text;
};

/// What completion offers for a value.
enum class Kind { other, stream, key, signal, host, cursor, command };

/// Takes a value as it was typed. An Error that it throws becomes a WrongUsage under the flag's name.
using Take = std::function<void(const std::string&)>;

struct Flag {
  enum class Form { toggle, option, positional, rest };

  Flag& required();
  Flag& repeatable();
  Flag& excludes(Flag& other);
  Flag& completes(Kind what);
  /// These are only offered. It is for `take` to refuse others.
  Flag& completes(std::span<const char* const> words);
  /// Where --some-flag is not given, it comes from PERDIX_SOME_FLAG, or else from the config file.
  Flag& configurable();
  /// `-5` is short for this option with the value 5.
  Flag& takes_bare_number();
  /// Tells `note` of that variable or value, also where the flag is given.
  Flag& notes_setting(Take note);

  bool is_named() const { return form == Form::toggle || form == Form::option; }
  /// The long name if there is one.
  const std::string& name() const { return names.back(); }

  Form form;
  std::vector<std::string> names;
  std::string value_name;
  std::string help;
  Take take;
  Take note_setting;
  bool is_required = false;
  bool is_repeatable = false;
  bool is_configurable = false;
  bool has_bare_number = false;
  bool is_given = false;  // On the command line. `parse` sets it.
  std::vector<const Flag*> excluded;
  Kind kind = Kind::other;
  std::vector<std::string> choices;
};

/// A flag that the arguments give, with its value unless it is a toggle.
struct Given {
  const Flag* flag;
  std::string value;
};

/// One to three command lines, with a newline between them, that end a --help. Empty only for a hidden command.
class Example {
 public:
  constexpr explicit Example(std::string_view lines) : lines_(lines) {}
  std::string help() const;

 private:
  std::string_view lines_;
};

class Flags {
 public:
  struct Program {
    std::string name;  // "perdixd", "perdix cat".
    std::string summary;
    Example example;
    std::string section;  // In the config file. Empty for its top.
    std::string version;  // Empty for no --version.
  };

  Flags(Program program, std::vector<std::string> arguments);

  /// `names` is "--tee" or "-a,--all".
  Flag& toggle(std::string_view names, bool& given, std::string_view help);
  Flag& toggle(std::string_view names, const std::function<void()>& given, std::string_view help);

  /// `value` names the value in the help. Those that fill a vector are repeatable.
  Flag& option(std::string_view names, std::string_view value, Take take, std::string_view help);
  template <class Target>
  Flag& option(std::string_view names, std::string_view value, Target& target, std::string_view help)
    requires(!std::is_convertible_v<Target, Take>)
  {
    return bind(option(names, value, Take(), help), target);
  }

  /// In their order. Only the last may be repeatable.
  Flag& positional(std::string_view name, Take take, std::string_view help);
  template <class Target>
  Flag& positional(std::string_view name, Target& target, std::string_view help)
    requires(!std::is_convertible_v<Target, Take>)
  {
    return bind(positional(name, Take(), help), target);
  }

  /// Everything from the first argument that is no flag's, or after `--`, untouched.
  Flag& rest(std::string_view name, std::vector<std::string>& words, std::string_view help);

  /// What to say if this flag, which people know from elsewhere, is given. An empty one stands for an argument too
  /// many.
  void advise(std::string flag, std::string advice) { advice_[std::move(flag)] = std::move(advice); }

  /// Passes on the values, in the order of the declarations. Throws WrongUsage, Answer, or for a config file an Error.
  void parse();

  /// Has `parse` call this in place of taking values, and then throw an empty Answer.
  void only_inspect(std::function<void(const Flags&)> inspect) { inspect_ = std::move(inspect); }
  bool is_only_inspected() const { return inspect_ != nullptr; }

  std::deque<Flag>& declared() { return declared_; }
  const std::deque<Flag>& declared() const { return declared_; }
  const std::vector<std::string>& arguments() const { return arguments_; }
  /// What `parse` would find in these, in their order, leaving out whatever it would refuse.
  std::vector<Given> given_in(const std::vector<std::string>& arguments) const;

 private:
  static Flag& bind(Flag& flag, std::string& target);
  static Flag& bind(Flag& flag, std::optional<std::string>& target);
  static Flag& bind(Flag& flag, std::vector<std::string>& target);

  Flag& add(Flag::Form form, std::string_view names, std::string_view help, Take take);

  /// Throws for the first of these arguments, which nothing took.
  [[noreturn]] void refuse(const std::vector<std::string>& extras) const;

  Program program_;
  std::vector<std::string> arguments_;
  std::deque<Flag> declared_;
  std::map<std::string, std::string> advice_;
  std::function<void(const Flags&)> inspect_;
};

}  // namespace perdix::flags
