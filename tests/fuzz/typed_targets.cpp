// What users type: names, patterns, values, config files and command lines.
#include <cstdlib>
#include <fstream>
#include <set>

#include "flags/flags.hpp"
#include "flags/values.hpp"
#include "fuzz/target.hpp"
#include "shell/bash_line.hpp"
#include "streams/name.hpp"
#include "streams/pattern.hpp"
#include "streams/stream.hpp"
#include "text/samples.hpp"
#include "utf8/utf8.hpp"

namespace perdix::fuzz {
namespace {

bool is_name(std::string_view text) {
  return unless_refused([&] { return streams::check_name(text), true; }).has_value();
}

/// Three names, a line each.
void fuzz_names(std::string_view bytes) {
  Input input(bytes);
  const std::string_view a = input.take_until("\n");
  const std::string_view b = input.take_until("\n");
  const std::string_view c = input.rest();
  require(test::holds_only(streams::quoted(bytes), U"", U""), "what is quoted is one line of plain text");
  require(!is_name(c) || test::holds_only(c, U"", U""), "a name is plain text");
  require(!is_name(c) || is_name(streams::numbered_name(c, a.size())), "a numbered name is a name");
  unless_refused([&] { return streams::check_labels({{std::string(a), std::string(c)}}), true; });
  unless_refused([&] { return streams::expand_name(a); });

  using streams::natural_less;
  if (bytes.find('\0') != std::string_view::npos) return;  // No name has one, and it weighs the same as a slash.
  require(a == b ? !natural_less(a, b) : natural_less(a, b) != natural_less(b, a), "of two names, one comes first");
  require(!natural_less(a, b) || !natural_less(b, c) || natural_less(a, c), "the order of names is transitive");
}

/// Patterns as the manual has them, by trying every way.
// NOLINTBEGIN(misc-no-recursion)
class Backtracker {
 public:
  explicit Backtracker(std::string_view name) : whole_(name) {}

  bool matches(std::string_view glob, std::string_view name) {
    const std::pair place(glob.size(), name.size());
    if (failed_.contains(place)) return false;
    if (tries(glob, name)) return true;
    failed_.insert(place);
    return false;
  }

 private:
  bool tries(std::string_view glob, std::string_view name) {
    if (glob.empty()) return name.empty() || name.front() == '/';
    if (glob.front() != '*') return name.starts_with(glob.front()) && matches(glob.substr(1), name.substr(1));
    const std::size_t stars = std::min(glob.find_first_not_of('*'), glob.size());
    glob.remove_prefix(stars);
    const bool starts_part = name.size() == whole_.size() || whole_[whole_.size() - name.size() - 1] == '/';
    if (stars > 1 && starts_part && glob.starts_with('/') && matches(glob.substr(1), name)) return true;
    for (; !matches(glob, name); name.remove_prefix(1)) {
      if (name.empty() || (stars == 1 && name.front() == '/')) return false;
    }
    return true;
  }

  std::string_view whole_;
  std::set<std::pair<std::size_t, std::size_t>> failed_;
};
// NOLINTEND(misc-no-recursion)

/// A pattern, and on the next line a name.
void fuzz_patterns(std::string_view bytes) {
  Input input(bytes);
  std::string_view text = input.take_until("\n");
  const std::string_view name = input.rest();
  if (name.empty()) return;
  const streams::Pattern exact(name, [&](std::string_view each) { return each == name; });
  require(exact.matches(name) && !exact.picks_runs(), "a stream's own name selects it, whatever it holds");
  require(streams::nearest_name(name, {text, name}) == name, "no name is nearer than the same");

  const streams::Pattern pattern(text, [](std::string_view) { return false; });
  while (text.ends_with('/')) text.remove_suffix(1);
  if (pattern.picks_runs()) text = text.substr(0, text.rfind('@'));
  require(pattern.matches(name) == (!text.empty() && Backtracker(name).matches(text, name)),
          "a pattern matches what it is said to");
}

void fuzz_values(std::string_view text) {
  using namespace std::chrono_literals;
  const std::string padded = " " + std::string(text) + " ";
  const auto duration = flags::parse_duration(text);
  require(flags::parse_duration(padded) == duration, "spaces around a duration do not count");
  require(!duration || (*duration >= 0s && *duration <= std::chrono::years(201)), "a duration is in range");
  const auto size = unless_refused([&] { return flags::parse_size(text); });
  require(unless_refused([&] { return flags::parse_size(padded); }) == size, "spaces around a size do not count");
  require(!size || flags::parse_size(std::to_string(*size)) == *size, "a size in bytes is that size");
  const auto level = streams::parse_level(text);
  require(!level || *level <= Level::error, "a level is in range");
}

/// The values that a command takes from a config file and its arguments.
Strings values_from(std::string_view config, const Strings& arguments) {
  static const os::Path path = scratch_folder() / "config.toml";
  std::ofstream(path) << config;
  setenv("PERDIX_CONFIG", path.c_str(), 1);
  Strings values;
  const flags::Take keep = [&](const std::string& value) { values.push_back(value); };
  flags::Flags flags({"perdix attach", "", flags::Example(""), "attach"}, arguments);
  flags.option("-w,--word", "WORD", keep, "").repeatable().configurable();
  flags.option("--detach-key", "KEY", keep, "").configurable();
  flags.toggle("-r,--read-only", [&] { values.emplace_back("toggled"); }, "").configurable();
  flags.positional("STREAM", keep, "").repeatable();
  try {
    flags.parse();
  } catch (const flags::Answer&) {
    return {};
  }
  return values;
}

void fuzz_config(std::string_view bytes) {
  const auto values = unless_refused([&] { return values_from(bytes, {}); });
  // As another system's editor would save it.
  std::string saved = "\xef\xbb\xbf";
  for (const char byte : bytes) saved += byte == '\n' ? "\r\n" : std::string{byte};
  if (values && !bytes.starts_with('\xef') && bytes.find('\r') == std::string_view::npos) {
    require(values_from(saved, {}) == values, "a byte-order mark and CRLF change nothing");
  }

  const std::string value(bytes.substr(0, text::valid_prefix(bytes)));
  if (!test::holds_only(value, U"", U"")) return;  // TOML wants controls escaped.
  std::string quoted = "\"";
  for (const char byte : value) quoted += byte == '"' || byte == '\\' ? std::string{'\\', byte} : std::string{byte};
  require(values_from("[attach]\nword = [" + quoted + "\", 'next'] # why\n", {}) == Strings{value, "next"},
          "any text in quotes is read as it stands");
}

Strings config_seeds() {
  return {"verbose = true\n[attach]\ndetach-key = 'C-b' # why\nread_only = true\n",
          "# note\n[attach]\nword = [\n  \"a\\\\b\\\"\",\n  'c,#d',\n]\ndetach_key = 5\n", "attach.word = 4GB"};
}

/// An argument on each line.
void fuzz_arguments(std::string_view bytes) {
  if (bytes.find('\0') != std::string_view::npos) return;
  Strings arguments;
  for (Input input(bytes); !input.empty();) arguments.emplace_back(input.take_until("\n"));
  unless_refused([&] { return values_from("", arguments); });
  Strings after_dashes = arguments;
  after_dashes.insert(after_dashes.begin(), "--");
  require(values_from("", after_dashes) == arguments, "any argument after -- is taken as it stands");
}

/// A line as far as the cursor, how much of it Readline replaces, and the rest of a word, a line each.
void fuzz_bash_line(std::string_view bytes) {
  Input input(bytes);
  const std::string line(input.take_until("\n"));
  const std::string_view replaced = input.take_until("\n");
  const shell::BashLine typed(line, replaced);
  require(!typed.words.empty(), "there is always a word under the cursor");
  const std::string word = typed.words.back().substr(0, typed.kept) + std::string(input.take_until("\n"));
  const std::string replacement = typed.replacement(word);

  // Readline replaces no more than the last word, and never cuts it after a backslash.
  const std::string start = line.substr(0, line.size() - (line.ends_with(replaced) ? replaced.size() : 0));
  if (start.ends_with('\\') || shell::BashLine(start, "").words.size() != typed.words.size()) return;
  std::string completed = start + replacement;
  if (typed.open_quote != 0 && !replacement.ends_with(typed.open_quote)) completed += typed.open_quote;
  Strings expected = typed.words;
  expected.back() = word;
  const shell::BashLine read(completed, "");
  require(read.words == expected && read.open_quote == 0, "a completed line has the word that was offered");
}

Strings name_seeds() { return {"rank2\nrank10\ntrain/rank02", "{rank}\n{host}/{job}\n" + test::repeat("日", 85)}; }
Strings pattern_seeds() { return {"*/loss\ntrain/loss/rank3", "a/**/z@2/\na/b/c/z", "t**s\ntrain/loss"}; }
Strings value_seeds() { return {"1h30m", "1.5 days 10 sec", "Warning", "4 GiB", "0.5m"}; }
Strings argument_seeds() { return {"-rwone\n--word=[a,b]\n--detach-key\n-5\nstream\n--\n-h", "++\n--help"}; }

Strings bash_line_seeds() {
  return {"perdix cat tr\ntr\ntrain/it's $x!", "perdix cat \"a b\\\"c\na b\\\"c\nsay \"hi\"!", "x a:'b\nb\nb'"};
}

}  // namespace

Targets typed_targets() {
  const Strings units{"hours", "min", "s", "d", "KiB", "MB", "g", "T", "999999999999999999", "1e9", "."};
  const Strings toml{"[attach]", "[default]", "word", "detach_key", "read-only", " = ", "'''",     R"(""")",
                     "\\\\",     "\xc2\xa0",  "\r\n", "[]",         "++",        "%%",  "\xff\xfe"};
  return {{"names", fuzz_names, name_seeds, {"{rank}", "{host}", "{job}", "/", "00", "\xc2\x9b", "\n"}, 400, 2500},
          {"patterns", fuzz_patterns, pattern_seeds, {"*", "**", "**/", "/", "@1", "@4294967296", "\n"}, 64, 6000},
          {"values", fuzz_values, value_seeds, units, 400, 8000},
          {"config", fuzz_config, config_seeds, toml, 256, 500},
          {"arguments", fuzz_arguments, argument_seeds, {"--word", "--", "=", "\n", "++", "%%", "{}", "[]"}, 128, 500},
          {"bash-line", fuzz_bash_line, bash_line_seeds, {"\\", "'", "\"", "\n"}, 128, 15000}};
}

}  // namespace perdix::fuzz
