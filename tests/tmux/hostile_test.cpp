// Each text takes every part that users' text can have, in every command and in the tmux plugin.
#include <perdix/perdix.hpp>
#include <set>

#include "producer/core.hpp"
#include "tmux/plugin.hpp"

namespace perdix::test {
namespace {

struct HostileText {
  const char* label;
  std::string text;
  bool is_a_name;
};

void PrintTo(const HostileText& hostile, std::ostream* out) { *out << hostile.label; }

const std::string kRightToLeftOverride{'\xe2', '\x80', '\xae'};
const std::string kLeftToRightIsolate{'\xe2', '\x81', '\xa6'};

const std::vector<HostileText> kHostileTexts{
    {"Path", "../../x", true},
    {"TmuxAndShell", "-#(touch x)#[fg=red]#{pid}; $(touch x)`touch x`'\"%s{}\\;", true},
    {"Forgery", "perdix: calm * 1 record dropped | x", true},
    {"Escapes", "\x1b]2;X\a\x1b]52;c;eA==\a\x1b[6n\x1bP$qm\x1b\\\x1b[?1049h\r\nperdix: x\x0e\x1b]2;", false},
    {"C1AndBidi", "\u009d2;X\u009c\u009b6n\2336n\x7f" + kRightToLeftOverride + kLeftToRightIsolate + "\u2028x", false},
};

// NOLINTNEXTLINE(misc-multiple-inheritance): it is how GoogleTest gives a fixture a parameter.
class HostileInput : public Plugin, public testing::WithParamInterface<HostileText> {
 protected:
  using Words = std::vector<std::string>;

  HostileInput() {
    set_variable("PERDIX_HOST", text_);
    set_variable("PERDIX_LOG_LEVEL", "debug");
    std::filesystem::current_path(folder());
  }
  ~HostileInput() override { std::filesystem::current_path(started_in_); }

  /// Text, line ends, tabs, backspaces, and escapes that colour or move within reach. Only a stream's own text may set
  /// a direction.
  static void expect_harmless(std::string_view shown, bool is_streams_text, const std::string& where) {
    for (std::size_t at = 0; at < shown.size(); ++at) {
      const std::string_view rest = shown.substr(at);
      const auto byte = static_cast<unsigned char>(rest[0]);
      bool is_harmless = (byte >= ' ' && byte != 0x7f) || rest.substr(0, 1).find_first_of("\n\r\t\b") == 0;
      if (rest.starts_with("\x1b[")) {
        const std::string_view command = rest.substr(2).substr(rest.substr(2).find_first_not_of("0123456789;:"), 1);
        is_harmless = command.find_first_of("mKCJ") == 0;
      }
      if (byte == 0xc2 && static_cast<unsigned char>(rest.at(1)) < 0xa0) is_harmless = false;
      if (byte >= 0x80 && byte < 0xa0 && (at == 0 || static_cast<unsigned char>(shown[at - 1]) < 0x80))
        is_harmless = false;
      if (!is_streams_text && (rest.starts_with(kRightToLeftOverride) || rest.starts_with(kLeftToRightIsolate)))
        is_harmless = false;
      ASSERT_TRUE(is_harmless) << where << " shows " << testing::PrintToString(std::string(rest.substr(0, 40)));
    }
  }

  /// Runs it on a terminal. What it has to complain of takes one line, as do the bad ends of two of all the streams.
  static Outcome shown_by(const Words& arguments, const Words& variables = {}) {
    const std::string where = testing::PrintToString(arguments);
    Outcome outcome = Process(command(arguments), Process::Io::terminal, variables).finish();
    const bool is_streams_text = std::set<std::string>{"cat", "tail", "grep", "wait"}.contains(arguments[0]) &&
                                 std::ranges::count(arguments, "--json") == 0;
    expect_harmless(outcome.out, is_streams_text, where);
    expect_harmless(outcome.err, false, where);
    EXPECT_THAT(split_lines(outcome.err),
                testing::AllOf(testing::SizeIs(testing::Le(arguments.back() == "**" ? 2U : 1U)),
                               testing::Each(testing::StartsWith("perdix: "))))
        << where;
    EXPECT_THAT(outcome.status, testing::AnyOf(0, 1, 2, 127)) << where << outcome.err;
    return outcome;
  }

  /// A job that prints the text, calls for attention with it, and has it in its command and its rank.
  void start_hostile_job() const {
    const Words arguments{
        "run", "-d", "-n", name_, "--", "sh", "-c", R"(printf '%s\nshown\n\033]9;%s\a\a' "$0" "$0"; exec cat)", text_};
    ASSERT_EQ(shown_by(arguments, {"RANK=" + text_}).status, 0);
    ASSERT_EQ(shown_by({"wait", "--attention", "--", name_}).status, 0);
  }

  void expect_only_our_files_and_a_clean_log() const {
    const os::Path root = instance_folder().parent_path();
    for (const auto& entry : std::filesystem::recursive_directory_iterator(root)) {
      EXPECT_THAT(entry.path().lexically_relative(root),
                  testing::MatchesRegex("[-%_a-zA-Z0-9][-%._a-zA-Z0-9]*(/[a-z0-9][-a-z0-9.]*)*"));
      EXPECT_NE(entry.path().filename(), "x");
      if (entry.path().filename() != "perdixd.log") continue;
      const std::string log = os::read_file(entry.path());
      expect_harmless(log, false, "the log");
      EXPECT_THAT(split_lines(log), testing::Each(testing::ContainsRegex("^[0-9]{4}-[0-9]{2}-")));
    }
  }

  const std::string text_ = GetParam().text;
  const std::string name_ = GetParam().is_a_name ? text_ : "job";
  const os::Path started_in_ = std::filesystem::current_path();
};

TEST_P(HostileInput, StaysTextInEveryCommand) {
  const int status_as_name = GetParam().is_a_name ? 0 : 1;
  start_hostile_job();
  output_of({"pipe", "calm"}, "calm\n");
  detail::ProducerCore& producer = detail::ProducerCore::create({}, detail::ProducerCore::Manner::pipe);
  producer.close_stream(producer.open({.name = "failed"}).stream, {.reason = text_});
  if (GetParam().is_a_name) {
    producer.open({.name = "labelled", .labels = {{text_, text_}}});
  } else {
    EXPECT_THROW(producer.open({.name = "labelled", .labels = {{"key", text_}}}), Error);
    EXPECT_EQ(shown_by({"pipe", "--", text_}).status, 1);
  }
  producer.close();

  for (const char* variable : {"RANK=", "SLURM_JOB_ID="}) {
    EXPECT_EQ(shown_by({"run", "-d", "-n", "of/{rank}{job}", "true"}, {variable + text_}).status, status_as_name);
  }
  EXPECT_EQ(shown_by({"run", "-d", "-n", "on/{host}", "true"}).status, status_as_name);
  EXPECT_EQ(shown_by({"run", "-d", "--", "./no" + text_}).status, 127);
  EXPECT_EQ(shown_by({"cat", "--cursor", text_, "calm"}).status, 2 * status_as_name);
  EXPECT_EQ(shown_by({"cat", "--", text_}).status, status_as_name);
  for (const Words& arguments : std::vector<Words>{{"ls", "-a"},
                                                   {"ls", "--json"},
                                                   {"ls", "--host", "*"},
                                                   {"cat", "--", name_},
                                                   {"cat", "--screen", "--", name_},
                                                   {"tail", "**"},
                                                   {"cat", "--plain", "--host", text_, "**"},
                                                   {"cat", "--json", "--host", "*", "**"},
                                                   {"grep", "--host", "*", "."},
                                                   {"wait", "--for", ".+", "--", name_},
                                                   {"status"},
                                                   {"__complete", "--", "cat", "--host", ""},
                                                   {"__complete", "--", "cat", "--cursor", ""},
                                                   {"__complete", "--", "cat", "--host", "*", "--", ""},
                                                   {"send", "--", name_, text_}}) {
    EXPECT_EQ(shown_by(arguments).status, 0) << testing::PrintToString(arguments);
  }
  for (const Words& arguments : std::vector<Words>{{"wait", "failed"},
                                                   {"ls", "--host", "no" + text_},
                                                   {"cat", "--since", text_, "calm"},
                                                   {"grep", "(" + text_},
                                                   {"send", "--key", text_, "calm"},
                                                   {"kill", "-s", text_, "calm"},
                                                   {"pty", "none" + text_},
                                                   {"rm", "none" + text_},
                                                   {"ls", "--no" + text_},
                                                   {"no" + text_}}) {
    const Outcome outcome = shown_by(arguments);
    EXPECT_NE(outcome.status, 0) << testing::PrintToString(arguments);
    EXPECT_NE(outcome.err, "") << testing::PrintToString(arguments);
  }
  const std::string merged = output_of({"cat", "--plain", "--", name_, "calm"});
  EXPECT_THAT(split_lines(merged), testing::Contains(testing::StartsWith("calm ")).Times(1));
  EXPECT_THAT(split_lines(merged), testing::Each(testing::Not(testing::StartsWith("perdix:"))));

  const std::string pty = split_lines(output_of({"pty", "--", name_})).at(0);
  EXPECT_EQ(shown_by({"kill", "-s", "KILL", "--", name_}).status, 0);
  const std::string carried = Process({"cat", pty}).finish().out;
  EXPECT_THAT(carried, testing::HasSubstr("shown"));
  expect_harmless(carried, true, "the pseudo-terminal");
  EXPECT_EQ(shown_by({"rm", "--", name_}).status, 0);
  expect_only_our_files_and_a_clean_log();
}

TEST_P(HostileInput, StaysTextInTmux) {
  // For tmux's own command line, a ; at the end needs a backslash.
  inner({"set-environment", "-g", "--", "PERDIX_HOST",
         text_.ends_with(';') ? text_.substr(0, text_.size() - 1) + "\\;" : text_});
  inner({"set", "-g", "set-clipboard", "on"});
  attach();
  start_hostile_job();
  expect_status_line(
      testing::HasSubstr(name_.substr(name_.size() - std::min<std::size_t>(name_.size(), 25)) + "  clock"));
  press({"C-b", "T"});
  await_stream("tmux/work/pane0");
  open_picker();
  screen_with("user", "! " + name_);
  leave_picker({"C-t"});
  expect_status_line(testing::HasSubstr(" 1:"));
  screen_with("user", "shown");
  inner({"new-window", "--", program("perdix"), "attach", "**"});
  screen_with("user", "2 live");

  EXPECT_EQ(split_lines(inner({"list-windows"}).out).size(), 3U);
  EXPECT_THAT(split_lines(inner({"list-panes", "-a", "-F", "#{pane_title}"}).out), testing::Each(testing::Ne("X")));
  EXPECT_EQ(inner({"list-buffers"}).out, "");
  expect_only_our_files_and_a_clean_log();
}

INSTANTIATE_TEST_SUITE_P(Texts, HostileInput, testing::ValuesIn(kHostileTexts),
                         [](const auto& each) { return each.param.label; });

}  // namespace
}  // namespace perdix::test
