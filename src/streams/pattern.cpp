#include "streams/pattern.hpp"

#include <perdix/error.hpp>

#include <algorithm>
#include <bitset>
#include <charconv>
#include <numeric>
#include <utility>

#include "streams/name.hpp"

namespace perdix::streams {
namespace {

std::optional<unsigned> run_number(std::string_view digits) {
  unsigned number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  if (error != std::errc() || end != digits.end()) return std::nullopt;
  return number;
}

/// Tracks every prefix of the name that the glob so far can match, so no pattern takes more than length × length steps.
bool glob_matches(std::string_view glob, std::string_view name) {
  std::bitset<kLongestName + 1> reached = 1;
  while (!glob.empty() && reached.any()) {
    const std::size_t stars = std::min(glob.find_first_not_of('*'), glob.size());
    if (stars == 0) {
      for (std::size_t i = name.size(); i > 0; --i) reached[i] = reached[i - 1] && name[i - 1] == glob.front();
      reached[0] = false;
      glob.remove_prefix(1);
      continue;
    }
    const auto before = reached;
    for (std::size_t i = 0; i < name.size(); ++i) {
      if (reached[i] && (stars > 1 || name[i] != '/')) reached[i + 1] = true;
    }
    glob.remove_prefix(stars);
    if (stars > 1 && glob.starts_with('/')) {
      // `**/` also stands for no parts at all.
      for (std::size_t i = name.size(); i > 0; --i) {
        reached[i] = name[i - 1] == '/' && (before[i] || reached[i - 1]);
      }
      reached[0] = before[0];
      glob.remove_prefix(1);
    }
  }
  for (std::size_t i = 0; i < name.size(); ++i) {
    if (reached[i] && name[i] == '/') return true;
  }
  return reached[name.size()];
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

Pattern::Pattern(std::string_view text, const std::function<bool(std::string_view)>& exists, bool exact) {
  if (text.size() > kLongestPattern) {
    throw Error("a pattern has at most " + std::to_string(kLongestPattern) + " bytes, and this one has " +
                std::to_string(text.size()));
  }
  for (; text.ends_with('/') && !exists(text); exact = false) text.remove_suffix(1);
  if (const std::size_t at = text.rfind('@'); at != std::string_view::npos && !exists(text)) {
    const std::string_view runs = text.substr(at + 1);
    every_run_ = runs == "*";
    run_ = run_number(runs.substr(runs.starts_with('-') ? 1 : 0));
    counts_back_ = run_ && runs.starts_with('-');
    if (picks_runs()) text = text.substr(0, at);
  }
  text_ = text;
  literal_ = text.find('*') == std::string_view::npos || exists(text);
  exact_ = exact && exists(text);
}

bool Pattern::matches(std::string_view name) const {
  if (text_.empty()) return false;
  if (exact_) return is(name);
  if (literal_) return name.starts_with(text_) && (name.size() == text_.size() || name[text_.size()] == '/');
  return name.size() <= kLongestName && glob_matches(text_, name);
}

std::vector<Pattern> parse_patterns(const Patterns& texts) {
  std::vector<Pattern> patterns;
  for (const std::string& text : texts.empty() ? Patterns{"**"} : texts) {
    patterns.emplace_back(text, [](std::string_view /*name*/) { return false; });
  }
  return patterns;
}

std::optional<std::string> nearest_name(std::string_view typed, const std::vector<std::string_view>& names) {
  std::optional<std::string> nearest;
  std::size_t best = std::min<std::size_t>(3, (typed.size() + 1) / 3) + 1;
  for (const std::string_view name : names) {
    if (name.size() >= typed.size() + best || typed.size() >= name.size() + best) continue;
    if (const std::size_t distance = edit_distance(typed, name); distance < best) {
      best = distance;
      nearest = name;
    }
  }
  return nearest;
}

void refuse_no_match(std::string_view typed, const std::vector<std::string_view>& names, std::string_view how) {
  const std::string finding = std::string(kNoMatch) + quoted(typed);
  const std::string_view name = typed.substr(0, typed.rfind('@'));
  if (name != typed && std::ranges::count(names, name) != 0) {
    throw Error(finding + "; 'perdix ls -a'" + std::string(how) + " lists the runs of " + quoted(name));
  }
  constexpr std::string_view kKernels = "/kernels";
  if (typed.ends_with(kKernels) && std::ranges::count(names, typed.substr(0, typed.size() - kKernels.size())) != 0) {
    throw Error(finding + "; it appears when a program under 'perdix run --kernels' loads a kernel that prints");
  }
  // Such as the name that a list of several hosts has shown.
  const std::string_view rest = typed.substr(typed.find('/') + 1);
  if (rest != typed && std::ranges::count(names, rest) != 0) {
    throw Error(finding + " (did you mean " + quoted(rest) + "?)");
  }
  if (const auto nearest = nearest_name(typed, names))
    throw Error(finding + " (did you mean " + streams::quoted(*nearest) + "?)");
  throw Error(finding + "; 'perdix ls -a'" + std::string(how) + " lists them");
}

void refuse_several(std::string finding, std::initializer_list<std::string_view> examples) {
  const char* joint = ", among them ";
  for (const std::string_view example : examples) finding.append(std::exchange(joint, " and ")).append(quoted(example));
  throw Error(finding + "; name just one");
}

}  // namespace perdix::streams
