#include "flags/flags.hpp"

#include <algorithm>
#include <utility>

namespace perdix::flags {
namespace {

/// `-` alone and negative numbers are values.
bool looks_like_flag(std::string_view argument) {
  return argument.size() > 1 && argument[0] == '-' && (argument[1] < '0' || argument[1] > '9');
}

}  // namespace

Flag& Flag::required() {
  is_required = true;
  return *this;
}

Flag& Flag::repeatable() {
  is_repeatable = true;
  return *this;
}

Flag& Flag::excludes(Flag& other) {
  excluded.push_back(&other);
  other.excluded.push_back(this);
  return *this;
}

Flag& Flag::completes(Kind what) {
  kind = what;
  return *this;
}

Flag& Flag::completes(std::span<const char* const> words) {
  choices.assign(words.begin(), words.end());
  return *this;
}

Flag& Flag::notes_setting(Take note) {
  note_setting = std::move(note);
  return *this;
}

Flag& Flag::configurable() {
  is_configurable = true;
  return *this;
}

Flags::Flags(Program program, std::vector<std::string> arguments)
    : program_(std::move(program)), arguments_(std::move(arguments)) {}

Flag& Flags::toggle(std::string_view names, bool& given, std::string_view help) {
  return toggle(names, [&given] { given = true; }, help);
}

Flag& Flags::toggle(std::string_view names, const std::function<void()>& given, std::string_view help) {
  return add(Flag::Form::toggle, names, help, [given](const std::string&) { given(); });
}

Flag& Flags::option(std::string_view names, std::string_view value, Take take, std::string_view help) {
  Flag& flag = add(Flag::Form::option, names, help, std::move(take));
  flag.value_name = value;
  return flag;
}

Flag& Flags::positional(std::string_view name, Take take, std::string_view help) {
  return add(Flag::Form::positional, name, help, std::move(take));
}

Flag& Flags::rest(std::string_view name, std::vector<std::string>& words, std::string_view help) {
  return bind(add(Flag::Form::rest, name, help, {}), words).completes(Kind::command);
}

Flag& Flags::bind(Flag& flag, std::string& target) {
  flag.take = [&target](const std::string& value) { target = value; };
  return flag;
}

Flag& Flags::bind(Flag& flag, std::optional<std::string>& target) {
  flag.take = [&target](const std::string& value) { target = value; };
  return flag;
}

Flag& Flags::bind(Flag& flag, std::vector<std::string>& target) {
  flag.take = [&target](const std::string& value) { target.push_back(value); };
  return flag.repeatable();
}

Flag& Flags::add(Flag::Form form, std::string_view names, std::string_view help, Take take) {
  Flag& flag = declared_.emplace_back(Flag{.form = form, .help = std::string(help), .take = std::move(take)});
  if (const std::size_t comma = names.find(','); comma != std::string_view::npos) {
    flag.names.emplace_back(names.substr(0, comma));
    names.remove_prefix(comma + 1);
  }
  flag.names.emplace_back(names);
  return flag;
}

const Flag* Flags::named(std::string_view name) const {
  const auto found = std::ranges::find_if(
      declared_, [&](const Flag& flag) { return flag.is_named() && std::ranges::count(flag.names, name) > 0; });
  return found == declared_.end() ? nullptr : &*found;
}

const Flag* Flags::place(std::size_t position) const {
  for (const Flag& flag : declared_) {
    if (!flag.is_named() && (flag.is_repeatable || position-- == 0)) return &flag;
  }
  return nullptr;
}

/// Returns the option whose value is the next argument, if any.
const Flag* Flags::split_flags(const std::string& argument, std::vector<Word>& words) const {
  const bool is_long = argument.starts_with("--");
  for (std::size_t at = 1; at < argument.size(); ++at) {
    const std::string name = is_long ? argument.substr(0, argument.find('=')) : std::string{'-', argument[at]};
    const Flag* flag = named(name);
    if (flag != nullptr && flag->form == Flag::Form::option) {
      words.push_back({flag, name});
      const std::size_t end = is_long ? name.size() : at + 1;
      if (end == argument.size()) return flag;
      words.push_back({flag, argument.substr(is_long ? end + 1 : end), true});
      break;
    }
    const bool whole = is_long || flag == nullptr;
    words.push_back({flag, whole ? "-" + argument.substr(at) : name});
    if (whole) break;
  }
  return nullptr;
}

std::vector<Word> Flags::split(std::span<const std::string> arguments) const {
  std::vector<Word> words;
  const Flag* awaiting_value = nullptr;
  bool flags_are_over = false;
  std::size_t position = 0;
  for (const std::string& argument : arguments) {
    if (awaiting_value != nullptr) {
      words.push_back({std::exchange(awaiting_value, nullptr), argument, true});
    } else if (!flags_are_over && argument == "--") {
      flags_are_over = true;
    } else if (!flags_are_over && looks_like_flag(argument)) {
      awaiting_value = split_flags(argument, words);
    } else {
      const Flag* flag = place(position++);
      words.push_back({flag, argument, true});
      if (flag != nullptr && flag->form == Flag::Form::rest) flags_are_over = true;
    }
  }
  return words;
}

}  // namespace perdix::flags
