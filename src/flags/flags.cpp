#include "flags/flags.hpp"

#include <utility>

namespace perdix::flags {

std::string Example::help() const {
  std::string text = "Example:\n  ";
  for (const char c : lines_) text += c == '\n' ? "\n  " : std::string{c};
  return lines_.empty() ? "" : text + '\n';
}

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

Flag& Flag::takes_bare_number() {
  has_bare_number = true;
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

}  // namespace perdix::flags
