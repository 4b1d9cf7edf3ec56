// Input as people have it, and the limits that the docs state.
#include <gmock/gmock.h>

#include <csignal>
#include <perdix/perdix.hpp>

#include "support/sandbox.hpp"

namespace perdix::test {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;

struct OrdinaryText {
  const char* label;
  std::string bytes;
  std::string transcript;
  std::string in_json;
};

void PrintTo(const OrdinaryText& text, std::ostream* out) { *out << text.label; }

const std::vector<OrdinaryText> kOrdinaryTexts{
    {"Crlf", "one\r\ntwo\r\n", "one\ntwo\n", "one\r\ntwo\r\n"},
    {"ByteOrderMark", "\uFEFFone\n", "one\n", "\uFEFFone\n"},
    {"Latin1", "one\ncaf\xe9", "one\ncaf�\n", "one\ncaf�"},
    {"Nul", "o\0ne\n\0two\0\n"s, "one\ntwo\n", "o\0ne\n\0two\0\n"s},
    {"NoFinalNewline", "one\ntwo", "one\ntwo\n", "one\ntwo"},
    {"Utf16", "\xff\xfeo\0n\0e\0\r\0\n\0t\0w\0o\0"s, "��one\ntwo\n", "��o\0n\0e\0\r\0\n\0t\0w\0o\0"s},
};

// NOLINTNEXTLINE(misc-multiple-inheritance): it is how GoogleTest gives a fixture a parameter.
class OrdinaryInput : public Sandbox, public testing::WithParamInterface<OrdinaryText> {};

TEST_P(OrdinaryInput, IsKeptExactlyAndReadAsMeant) {
  const auto& [label, bytes, transcript, in_json] = GetParam();
  output_of({"pipe", "piped"}, bytes);
  EXPECT_EQ(output_of({"run", "-n", "wrapped", "cat"}, bytes), bytes);
  {
    Producer producer;
    const Stream log = producer.open("written");
    for (const char& byte : bytes) log.write({&byte, 1});
  }
  const std::vector<std::string> lines = split_lines(transcript);
  std::string found;
  for (const std::string name : {"piped", "wrapped", "written"}) {
    EXPECT_EQ(raw(name), bytes) << name;
    EXPECT_EQ(output_of({"cat", "--plain", name}), transcript) << name;
    std::string text;
    for (const Fields& record : records(name)) text += record.at("text");
    EXPECT_EQ(text, in_json) << name;
    for (std::size_t i = 0; i < lines.size(); ++i) found += name + ":" + std::to_string(i + 1) + ":" + lines[i] + "\n";
  }
  EXPECT_EQ(output_of({"grep", "^[a-z�]+$"}), found);
  EXPECT_EQ(output_of({"tail", "-n", "1", "--plain", "written"}), lines.back() + "\n");
  EXPECT_EQ(output_of({"tail", "-n", "1", "piped"}), bytes.substr(bytes.rfind('\n', bytes.size() - 2) + 1));
  EXPECT_THAT(output_of({"cat", "piped", "wrapped"}), testing::EndsWith("wrapped | " + lines.back() + "\n"));
  EXPECT_THAT(output_of({"ls", "written"}), testing::EndsWith("  " + lines.back() + "\n"));
  EXPECT_EQ(output_of({"wait", "written", "--for", "^" + lines.back() + "$"}), lines.back() + "\n");
  for (const char* pattern : {"written", "w*"}) {
    Process viewer(command({"attach", pattern}), Process::Io::session, {"TERM=xterm"});
    // The painter puts escapes before a character whose width terminals disagree on.
    const std::size_t odd = std::min(lines.back().find("�"), lines.back().size());
    viewer.await(lines.back().substr(0, odd));
    viewer.await(lines.back().substr(odd));
  }

  const std::string echo = "stty raw -echo; printf 'ready\\r'; exec head -c " + std::to_string(bytes.size());
  output_of({"run", "-d", "-n", "typed", "sh", "-c", echo});
  output_of({"wait", "typed", "--for", "ready"});
  output_of({"send", "typed", "-"}, bytes);
  output_of({"wait", "typed"});
  EXPECT_EQ(raw("typed"), "ready\r" + bytes);
}

INSTANTIATE_TEST_SUITE_P(Texts, OrdinaryInput, testing::ValuesIn(kOrdinaryTexts),
                         [](const auto& each) { return each.param.label; });

using Input = Sandbox;

TEST_F(Input, NoneAtAllIsAnEmptyStream) {
  output_of({"pipe", "piped"});
  output_of({"run", "-n", "wrapped", "cat"});
  for (const char* name : {"cat", "tail"}) {
    for (const char* form : {"--raw", "--plain", "--json", "-f"}) EXPECT_EQ(output_of({name, form, "piped"}), "");
  }
  EXPECT_EQ(output_of({"cat", "piped", "wrapped"}), "");
  EXPECT_EQ(perdix({"grep", "^"}).status, 1);
  EXPECT_EQ(perdix({"wait", "piped", "--for", "x"}).status, 1);
  EXPECT_EQ(listing("wrapped").at("bytes"), "0");
}

TEST_F(Input, ALineOf100MiBComesBackExactly) {
  std::string line;
  while (line.size() < (std::size_t{100} << 20)) line.append(100'003, static_cast<char>('a' + (line.size() % 26)));
  output_of({"pipe", "long"}, line);
  EXPECT_TRUE(raw("long") == line);
  EXPECT_THAT(output_of({"ls"}), HasSubstr("100."));
}

TEST_F(Input, AMatchIsFoundWhereverALongLineIsCutIntoPieces) {
  for (const std::size_t before : {65'533, 131'069}) {
    Producer producer;
    const Stream log = producer.open("log");
    log.write(std::string(before, '.') + "needle");
    EXPECT_EQ(output_of({"wait", "log", "--for", "needle$"}), "needle\n");
    log.write(std::string(140'000, '.') + "\n");
    producer.close();
    EXPECT_EQ(output_of({"wait", "log", "--for", "needle"}), "needle\n");
    EXPECT_EQ(output_of({"wait", "log", "--for", R"(^\.+needle\.+$)"}).size(), before + 140'007);
    EXPECT_EQ(perdix({"wait", "log", "--for", "^.?.?.?[a-z]|[a-z]$"}).status, 1);
  }
}

TEST_F(Input, AnyFolderServesAsPerdixDir) {
  const os::Path started_in = std::filesystem::current_path();
  const os::Path deep = os::Path(std::string(200, 'd')) / "with spaces é" / std::string(200, 'e');
  std::filesystem::current_path(folder());
  for (const std::string& place : {(folder() / deep).native(), "./near/by//"s}) {
    set_variable("PERDIX_DIR", place);
    const std::string script = R"(cd /; read -r line; echo "$line" | "$0" pipe inner)";
    output_of({"run", "-d", "-n", "job", "sh", "-c", script, program("perdix")});
    output_of({"send", "job", "hello\n"});
    output_of({"wait", "job"});
    {
      Producer producer;
      const Stream log = producer.open("log");
      const pid_t daemon = daemon_pid();
      std::filesystem::current_path("/");
      kill(daemon, SIGKILL);  // The next is started from elsewhere.
      log.write("moved\n");
      EXPECT_TRUE(producer.flush());
      std::filesystem::current_path(folder());
    }
    EXPECT_EQ(output_of({"cat", "--cursor", "c", "inner", "log"}), "inner | hello\nlog   | moved\n") << place;
    output_of({"stop"});
    EXPECT_EQ(output_of({"cat", "--host", "test-host", "inner"}), "hello\n");
    EXPECT_TRUE(std::filesystem::exists(folder() / place / "test-host" / "history"));
  }
  set_variable("PERDIX_DIR", instance_folder().parent_path());
  std::filesystem::current_path(started_in);
}

TEST_F(Input, JustInsideALimitWorksAndJustPastItIsRefused) {
  const auto expect_refused = [](const std::vector<std::string>& arguments, const char* why,
                                 std::string_view input = {}) {
    const Outcome outcome = perdix(arguments, input);
    EXPECT_THAT(outcome.status, testing::AnyOf(1, 2)) << why;
    EXPECT_THAT(split_lines(outcome.err),
                testing::ElementsAre(testing::AllOf(HasSubstr(why), testing::SizeIs(testing::Lt(700U)))));
  };
  const std::string name(255, 'n');
  output_of({"pipe", name}, "text\n");
  expect_refused({"pipe", name + "n"}, "at most 255 bytes");
  expect_refused({"run", "-n", name + "n", "true"}, "at most 255 bytes");
  EXPECT_EQ(output_of({"cat", "--cursor", name, name}), "text\n");
  expect_refused({"cat", "--cursor", name + "n", name}, "at most 255 bytes");
  EXPECT_EQ(output_of({"cat", std::string(1024, '*')}), "text\n");
  for (const char* each : {"cat", "ls", "wait", "rm"})
    expect_refused({each, std::string(1025, '*')}, "at most 1024 bytes");
  EXPECT_EQ(output_of({"tail", "-n", "18446744073709551615", "--since", "99999999999d", name}), "text\n");
  expect_refused({"tail", "-n", "18446744073709551616", name}, "not a number of lines");
  expect_refused({"cat", "--since", std::string(100'000, '9'), name}, "not a duration");
  output_of({"wait", "--timeout", "99999999999999999999", name});
  EXPECT_EQ(perdix({"grep", "x{1000}"}).err, "");
  expect_refused({"grep", "x{1001}"}, "repetition");

  Producer producer;
  EXPECT_NO_THROW(producer.open("labelled", {{"k", std::string(4093, 'v')}}).close());
  EXPECT_EQ(listing("labelled").at("labels/k").size(), 4093U);
  EXPECT_THROW(producer.open("labelled", {{"k", std::string(4094, 'v')}}).close(), Error);

  const std::string text(std::size_t{8} << 20, 't');
  output_of({"run", "-d", "-n", "job", "sh", "-c", "stty raw -echo; echo ready; head -c 8388608 | wc -c"});
  output_of({"wait", "job", "--for", "ready"});
  expect_refused({"send", "job", "-"}, "8 MiB", text + "t");
  output_of({"send", "job", "-"}, text);
  EXPECT_EQ(output_of({"wait", "job", "--for", "\\d{7}"}), "8388608\n");
}

}  // namespace
}  // namespace perdix::test
