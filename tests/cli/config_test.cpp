#include <gmock/gmock.h>

#include "flags/flags.hpp"
#include "support/sandbox.hpp"

namespace perdix::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using Strings = std::vector<std::string>;

class Config : public Sandbox {
 protected:
  Config() {
    std::filesystem::create_directories(path().parent_path());
    set_variable("XDG_CONFIG_HOME", folder() / "my config");
    for (const char* name : {"PERDIX_CONFIG", "PERDIX_LOG_LEVEL", "PERDIX_HIGHLIGHT"}) set_variable(name, std::nullopt);
  }

  os::Path path() const { return folder() / "my config" / "perdix" / "config.toml"; }
  void save(std::string_view text) const { os::replace_file(path(), text); }

  /// Whether a daemon that a command starts logs at level info.
  bool logs_its_start() const {
    std::filesystem::remove(instance_folder() / "perdixd.log");
    output_of({"ls"});
    output_of({"stop"});
    return os::read_file(instance_folder() / "perdixd.log").find("listens at") != std::string::npos;
  }

  static Strings highlights(Strings arguments = {}) {
    flags::Flags flags({.example = flags::Example(""), .section = "attach"}, std::move(arguments));
    Strings values;
    flags.option("--highlight", "REGEX", values, "").configurable();
    flags.parse();
    return values;
  }
};

TEST_F(Config, ADaemonStartedOnDemandReadsTheFileAndAVariableWinsOverIt) {
  EXPECT_TRUE(logs_its_start());
  save("log-level = \"ERROR\"\n[attach]\nhighlight = 'x'\n");
  EXPECT_FALSE(logs_its_start());
  set_variable("PERDIX_LOG_LEVEL", "info");
  EXPECT_TRUE(logs_its_start());
}

TEST_F(Config, TheDaemonDetachesIfTheFileSaysSo) {
  const os::Path other = folder() / "other.toml";
  os::replace_file(other, "detach = true");
  set_variable("PERDIX_CONFIG", other);
  EXPECT_EQ(Process({program("perdixd")}).finish().status, 0);
  EXPECT_EQ(perdix({"status"}).status, 0);
}

TEST_F(Config, AFlagWinsOverAVariableAndThatOverTheFile) {
  save("[attach]\nhighlight = ['one', 'two']\n");
  EXPECT_THAT(highlights(), ElementsAre("one", "two"));
  set_variable("PERDIX_HIGHLIGHT", "[a,b] c");
  EXPECT_THAT(highlights(), ElementsAre("[a,b] c"));
  EXPECT_THAT(highlights({"--highlight", "x", "--highlight=[y,z]"}), ElementsAre("x", "[y,z]"));
}

TEST_F(Config, FilesAsEditorsSaveThemMeanTheSame) {
  for (const char* text : {
           "[attach]\nhighlight = ['#\\d+, \"x\"', 'é = [a]']\n",
           "\xef\xbb\xbf[attach]\r\nhighlight = ['#\\d+, \"x\"', 'é = [a]']\r\n",
           "[attach]\nhighlight=[\"#\\\\d+, \\\"x\\\"\",\"é = [a]\"]",
           "# it's\nlog_level = 'info'\n [ attach ] # c\n\thighlight = [ # [\n '#\\d+, \"x\"', # ]\n\n 'é = [a]',\n]\n",
           "[attach]\n\"highlight\" = ['#\\d+, \"x\"', \"\\u00e9 = [a]\"]  \n",
           "attach.highlight = ['#\\d+, \"x\"', 'é = [a]']\n",
       }) {
    save(text);
    EXPECT_THAT(highlights(), ElementsAre("#\\d+, \"x\"", "é = [a]")) << text;
  }
}

TEST_F(Config, TheLargestFileIsRead) {
  const std::string setting = "\n[attach]\nhighlight = 'x'";
  save(std::string((64 << 10) - setting.size(), '#') + setting);
  EXPECT_THAT(highlights(), ElementsAre("x"));
}

TEST_F(Config, ASizeIsTheSameHoweverItIsTyped) {
  const auto has_the_cap = [] {
    output_of({"ls"});
    const std::string said = output_of({"status", "--prometheus"});
    output_of({"stop"});
    return said.find(std::to_string(std::uint64_t{3} << 30)) != std::string::npos;
  };
  EXPECT_FALSE(has_the_cap());
  for (const char* line :
       {"retain = '3g'", "retain=\"3GB\"\r\n", "retain = 3_221_225_472 # disk\n", "retain = '3.0\u00a0gb' \n"}) {
    save(line);
    EXPECT_TRUE(has_the_cap()) << line;
  }
  save("");
  for (const char* size : {"3g", "3GB", "3 GiB\r"}) {
    set_variable("PERDIX_RETAIN", size);
    EXPECT_TRUE(has_the_cap()) << size;
  }
}

TEST_F(Config, ABadFileIsOneLineWithItsPathAndTheCause) {
  using namespace std::string_literals;
  const std::vector<std::pair<std::string, std::string>> cases{
      {"log-level = 'loud'\n", "'loud' is not debug, info, warning or error"},
      {"loglevel = 'info'\n", "'loglevel' is not one of detach, "},
      {"\nlog-level = 'info\n", "line 2: "},
      {"log-level: info\n", "line 1: Error while parsing key-value pair: expected '='"},
      {"log-level =\n", "line 1: Error while parsing key-value pair: expected value"},
      {"log-level = “info”\n", "line 1: put the value in quotes"},
      {"log-level = info\n", "line 1: put the value in quotes: log-level = \"info\""},
      {"\nretain = 4G\r\n", "line 2: put the value in quotes: retain = \"4G\""},
      {"retain=1.5 GiB # disk", "line 1: put the value in quotes: retain=\"1.5 GiB\""},
      {"retain = 1.5\n", "'retain' takes text in quotes"},
      {"[bridge]\nnats = nats://me:secret@host\n", "line 2: put the value in quotes: nats = \"...\""},
      {"detach = true\ndetach = true\n", "cannot redefine"},
      {"log-level = 'info'\nlog_level = 'error'\n", "takes just one value"},
      {"[daemon]\nlog-level = 'info'\n", "[daemon] takes no settings"},
      {"log-level = \"\\binfo\"\n", "has \\b in double quotes"},
      {"[attach]\nhighlight = \"\\d\"\n", "unknown escape sequence"},
      {"[attach]\nhighlight = out of memory\n", "line 2: put the value in quotes: highlight = \"out of memory\""},
      {"[attach]\nhighlight = ['a',\n", "Error while parsing array"},
      {"[\n", "line 1: Error while parsing key"},
      {"retain = [}\n", "line 1: Error while parsing"},
      {"log-level = é\n", "line 1: put the value in quotes"},
      {"# caf\xe9\n", "it is not UTF-8"},
      {"#\0\n\0"s, "it is not UTF-8"},
      {"\xff\xfe#\0\n"s, "it is not UTF-8"},
      {"retain = '4 bananas'\n", "'4 bananas' is not a size"},
      {std::string((64 << 10) + 1, '#'), "at most 64 KiB"},
  };
  for (const auto& [text, cause] : cases) {
    save(text);
    const Outcome outcome = perdix({"ls"});
    EXPECT_EQ(outcome.status, 1) << text;
    EXPECT_THAT(split_lines(outcome.err), ElementsAre(AllOf(HasSubstr(path()), HasSubstr(cause)))) << text;
  }
  set_variable("PERDIX_CONFIG", folder() / "missing");
  EXPECT_THAT(perdix({"ls"}).err, HasSubstr(folder() / "missing"));
  set_variable("PERDIX_CONFIG", "/dev/zero");
  EXPECT_THAT(perdix({"ls"}).err, HasSubstr("at most 64 KiB"));
}

TEST(Flags, TheRestStartsAtTheFirstPlainWordAndIsUntouched) {
  const auto parse = [](Strings arguments) {
    flags::Flags flags({.example = flags::Example("")}, std::move(arguments));
    bool detach = false;
    std::string name;
    Strings rest;
    flags.toggle("-d,--detach", detach, "");
    flags.option("-n,--name", "NAME", name, "");
    flags.rest("CMD", rest, "").required();
    flags.parse();
    rest.insert(rest.begin(), {detach ? "detach" : "stay", name});
    return rest;
  };
  EXPECT_THAT(parse({"-d", "-n", "x", "--", "cmd", "-x", "[a,b]"}), ElementsAre("detach", "x", "cmd", "-x", "[a,b]"));
  EXPECT_THAT(parse({"cmd", "-d", "--", "", "++", "--help"}),
              ElementsAre("stay", "", "cmd", "-d", "--", "", "++", "--help"));
  EXPECT_THAT(parse({"-dn-x", "--", "-d"}), ElementsAre("detach", "-x", "-d"));
  EXPECT_THAT(parse({"--name=", "cmd"}), ElementsAre("stay", "", "cmd"));
  EXPECT_THAT(parse({"--name=[a]", "[]", "b=", "\x01"}), ElementsAre("stay", "[a]", "[]", "b=", "\x01"));
  EXPECT_THROW(parse({"-x", "cmd"}), flags::WrongUsage);
  EXPECT_THROW(parse({"-n", "cmd"}), flags::WrongUsage);
}

}  // namespace
}  // namespace perdix::test
