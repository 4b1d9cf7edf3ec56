#include "flags/slips.hpp"

#include <algorithm>
#include <utility>

#include "streams/name.hpp"
#include "streams/pattern.hpp"

namespace perdix::flags {
namespace {

bool is_one_swap_from(std::string typed, std::string_view word) {
  const auto differing = std::ranges::mismatch(typed, word).in1;
  if (typed.end() - differing < 2) return false;
  std::iter_swap(differing, differing + 1);
  return typed == word;
}

/// Whether the next argument is this one's value, as after `--lines` or `-fn`.
bool awaits_value(const std::string& argument, const std::deque<Flag>& declared) {
  const auto is_option = [&](const std::string& name) {
    return std::ranges::any_of(declared, [&](const Flag& flag) {
      return flag.form == Flag::Form::option && std::ranges::count(flag.names, name) != 0;
    });
  };
  if (argument.starts_with("--") || !argument.starts_with('-')) return is_option(argument);
  const auto first = std::find_if(argument.begin() + 1, argument.end(), [&](char c) { return is_option({'-', c}); });
  return argument.end() - first == 1;
}

}  // namespace

std::optional<std::string> meant_word(std::string_view typed, const std::vector<std::string_view>& words) {
  std::string lower(typed);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  std::optional<std::string> begun;
  for (const std::string_view word : words) {
    if (lower == word || is_one_swap_from(lower, word)) return std::string(word);
    if (!begun && lower.size() > 1 && word.starts_with(lower)) begun = word;
  }
  return begun ? begun : streams::nearest_name(lower, words);
}

std::vector<std::string> with_numbers_named(const std::vector<std::string>& arguments,
                                            const std::deque<Flag>& declared) {
  const auto taker = std::ranges::find_if(declared, &Flag::has_bare_number);
  if (taker == declared.end()) return arguments;
  std::vector<std::string> named;
  bool is_value = false;
  bool has_ended = false;
  for (std::string argument : arguments) {
    const std::size_t end = std::min(argument.size(), argument.find_first_not_of("0123456789", 1));
    if (!is_value && !has_ended && argument.starts_with('-') && end > 1) {
      named.push_back(taker->name() + '=' + argument.substr(1, end - 1));
      if (argument.erase(1, end - 1) == "-") continue;
    }
    has_ended = has_ended || (!is_value && argument == "--");
    is_value = !is_value && awaits_value(argument, declared);
    named.push_back(std::move(argument));
  }
  return named;
}

void Flags::refuse(const std::vector<std::string>& extras) const {
  const auto is_flag = [](const std::string& word) { return word.size() > 1 && word.starts_with('-'); };
  const auto unknown = std::ranges::find_if(extras, is_flag);
  if (unknown == extras.end()) {
    const auto advice = advice_.find("");
    throw WrongUsage(streams::quoted(extras.front()) + " is one argument too many" +
                     (advice != advice_.end() ? " (" + advice->second + ")" : ""));
  }
  // Of `-follow`, the parser has taken `-f` and left `-ollow`.
  const auto whole = std::ranges::find_if(arguments_, [&](const std::string& argument) {
    return is_flag(argument) && argument[1] != '-' && argument.ends_with(unknown->substr(1));
  });
  std::string typed = whole != arguments_.end() ? *whole : *unknown;
  typed = typed.substr(0, typed.find('='));
  std::string message = streams::quoted(typed) + " is not a flag";
  if (const auto advice = advice_.find(typed); advice != advice_.end()) {
    throw WrongUsage(message + " (" + advice->second + ")");
  }
  std::vector<std::string_view> names;
  for (const Flag& flag : declared_) {
    if (flag.is_named() && flag.name().starts_with("--")) names.push_back(std::string_view(flag.name()).substr(2));
  }
  names.emplace_back("help");
  const std::string word = typed.substr(std::min(typed.size(), typed.find_first_not_of('-')));
  const auto meant = word.size() > 1 ? meant_word(word, names) : std::nullopt;
  if (meant && "--" + *meant != typed) message += " (did you mean '--" + *meant + "'?)";
  throw WrongUsage(message);
}

}  // namespace perdix::flags
