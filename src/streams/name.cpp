#include "streams/name.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>

#include "os/process.hpp"
#include "streams/rank.hpp"
#include "utf8/utf8.hpp"

namespace perdix::streams {
namespace {

constexpr std::size_t kLongestQuote = 2 * kLongestName;

/// The length of the character that `text` starts with, or 0 if it is a control character or not UTF-8.
std::size_t printable_length(std::string_view text) {
  const text::Character first = text::first_character(text);
  return first.status == text::Character::Status::whole && !text::is_control(text::take_character(text)) ? first.size
                                                                                                         : 0;
}

void check_printable(std::string_view what, std::string_view text) {
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t length = printable_length(rest);
    if (length == 0) throw Error(std::string(what) + " " + quoted(text) + " must be UTF-8 with no control characters");
    rest.remove_prefix(length);
  }
}

std::string first_variable(std::initializer_list<const char*> names, const char* otherwise) {
  for (const char* name : names) {
    if (auto value = os::variable(name)) return *value;
  }
  return otherwise;
}

std::string with_suffix(std::string_view name, const std::string& suffix) {
  std::size_t keep = std::min(name.size(), kLongestName - suffix.size());
  while (keep < name.size() && printable_length(name.substr(keep)) == 0) --keep;
  return std::string(name.substr(0, keep)) + suffix;
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Takes the number that `text` starts with, less its leading zeros.
std::string_view take_number(std::string_view& text) {
  std::string_view number = text.substr(0, std::ranges::find_if_not(text, is_digit) - text.begin());
  text.remove_prefix(number.size());
  number.remove_prefix(std::min(number.find_first_not_of('0'), number.size()));
  return number;
}

}  // namespace

void check_name(std::string_view name, std::string_view whose) {
  const std::string subject = "a " + std::string(whose) + "'s name";
  if (name.empty()) throw Error(subject + " cannot be empty");
  if (name.size() > kLongestName) {
    throw Error(subject + " has at most " + std::to_string(kLongestName) + " bytes, and this one has " +
                std::to_string(name.size()));
  }
  check_printable("the name", name);
}

void check_labels(const std::map<std::string, std::string>& labels) {
  std::size_t bytes = 0;
  for (const auto& [key, value] : labels) bytes += key.size() + value.size() + 2;
  if (bytes > kMaxLabelBytes) {
    throw Error("a stream's labels have at most " + std::to_string(kMaxLabelBytes) + " bytes, and these have " +
                std::to_string(bytes));
  }
  for (const auto& [key, value] : labels) {
    if (key.empty()) throw Error("a label's key cannot be empty");
    check_printable("the label", key);
    check_printable("the label's value", value);
  }
}

std::string expand_name(std::string_view name) {
  const Rank rank = this_rank();
  const std::array<std::pair<std::string_view, std::string>, 3> fields{
      {{"{rank}", rank.in_names},
       {"{host}", host_name()},
       {"{job}", first_variable({"SLURM_JOB_ID", "TORCHELASTIC_RUN_ID"}, "none")}}};

  std::string expanded;
  for (std::string_view rest = name; !rest.empty();) {
    const auto* field = std::ranges::find_if(fields, [&](const auto& each) { return rest.starts_with(each.first); });
    expanded += field == fields.end() ? rest.substr(0, 1) : field->second;
    rest.remove_prefix(field == fields.end() ? 1 : field->first.size());
  }
  if (rank.is_one_of_several && !name.empty() && name.find("{rank}") == std::string_view::npos) {
    expanded += (rank.number ? "/rank" : "/") + rank.in_names;
  }
  return expanded;
}

std::string numbered_name(std::string_view name, unsigned number) {
  return with_suffix(name, "-" + std::to_string(number));
}

std::string worker_name(std::string_view parent, unsigned process) {
  return with_suffix(parent, "/pid" + std::to_string(process));
}

std::string apart_from_own_job(std::string name) {
  return name == os::variable("PERDIX_STREAM") ? with_suffix(name, "/program") : std::move(name);
}

std::string host_name() {
  if (auto chosen = os::variable("PERDIX_HOST")) return *chosen;
  std::array<char, HOST_NAME_MAX + 1> name{};
  return gethostname(name.data(), name.size() - 1) == 0 && name[0] != '\0' ? name.data() : "localhost";
}

std::string producer_text(std::uint64_t producer) {
  std::array<char, 17> text{};
  std::snprintf(text.data(), text.size(), "%016lx", producer);
  return text.data();
}

std::string escaped(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const std::size_t length = printable_length(text);
    std::array<char, 5> code{};
    if (length == 0) std::snprintf(code.data(), code.size(), "\\x%02x", static_cast<unsigned char>(text.front()));
    out += length == 0 ? code.data() : text.substr(0, length);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return out;
}

std::string quoted(std::string_view text) {
  return "'" + escaped(text.substr(0, kLongestQuote)) + (text.size() > kLongestQuote ? "'..." : "'");
}

bool natural_less(std::string_view a, std::string_view b) {
  const auto weight = [](char c) { return c == '/' ? 0 : static_cast<unsigned char>(c); };
  std::string_view left = a;
  std::string_view right = b;
  while (!left.empty() && !right.empty()) {
    if (is_digit(left.front()) && is_digit(right.front())) {
      const std::string_view x = take_number(left);
      const std::string_view y = take_number(right);
      if (x != y) return std::pair(x.size(), x) < std::pair(y.size(), y);
    } else if (left.front() != right.front()) {
      return weight(left.front()) < weight(right.front());
    } else {
      left.remove_prefix(1);
      right.remove_prefix(1);
    }
  }
  return left.empty() && right.empty() ? a < b : left.empty();
}

}  // namespace perdix::streams
