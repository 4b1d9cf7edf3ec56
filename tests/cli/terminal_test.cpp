#include <fcntl.h>
#include <gmock/gmock.h>
#include <termios.h>

#include <csignal>
#include <perdix/perdix.hpp>

#include "support/sandbox.hpp"

namespace perdix::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using CatOnATerminal = Sandbox;

TEST_F(CatOnATerminal, PassesOnlyHarmlessEscapes) {
  output_of({"pipe", "s"}, "\x1b]52;c;c2VjcmV0\a\x1b[6n\x1b[?1049h\x1b[31mred");
  EXPECT_EQ(Process(command({"cat", "s"}), Process::Io::terminal).finish().out, "\x1b[31mred\x1b[0m");
}

class Attach : public Sandbox {
 protected:
  void TearDown() override { tmux({"kill-server"}); }

  std::string tmux(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {"tmux", "-u", "-f", "/dev/null", "-S", folder() / "tmux"});
    return Process(arguments).finish().out;
  }

  /// The screen once it shows `text`, with its colours.
  std::string screen_with(const std::string& text) const {
    std::string plain;
    const bool shown = eventually([&] {
      plain = tmux({"capture-pane", "-p"});
      return plain.find(text) != std::string::npos;
    });
    EXPECT_TRUE(shown) << plain;
    return tmux({"capture-pane", "-p", "-e"});
  }

  static tcflag_t local_modes(const Process& process) {
    termios modes{};
    tcgetattr(process.terminal(), &modes);
    return modes.c_lflag;
  }
};

TEST_F(Attach, ShowsPartialLinesAtOnceAndKeepsThemApart) {
  tmux({"new-session", "-d", "-x", "60", "-y", "12", program("perdix"), "attach"});
  screen_with("leaves");
  Producer producer;
  Stream a = producer.open("a");
  const Stream b = producer.open("b");
  a.write("The qu", Level::info, Role::assistant);
  b.write("10%", Level::warning);
  screen_with("a | assistant: The qu\n");
  a.write("ick \xe7\x8b", Level::info, Role::assistant);
  b.write("\r55%", Level::warning);
  a.write("\x90", Level::info, Role::assistant);
  screen_with("b | warning: 55%\n");
  const std::string screen = screen_with("a | assistant: The quick 狐\n");
  EXPECT_THAT(screen, ContainsRegex("\x1b\\[[0-9;]*33m[^\n]*warning"));
  EXPECT_THAT(screen, Not(HasSubstr("10%")));
  a.close();
  screen_with("a * ended\n");
}

TEST_F(Attach, LeavesTheTerminalAsItWasFound) {
  output_of({"pipe", "s"}, "earlier\n");
  for (const int signal : {0, SIGTERM}) {
    Process attach(command({"attach", "s"}), Process::Io::terminal, {"NO_COLOR=1"});
    EXPECT_THAT(attach.await("s | earlier"), Not(ContainsRegex("\x1b\\[[0-9;]*m")));
    EXPECT_EQ(local_modes(attach) & (ECHO | ICANON), 0);
    if (signal == 0) attach.send("\x1c");
    attach.signal(signal);
    EXPECT_EQ(attach.finish().status, signal == 0 ? 0 : 128 + signal);
    EXPECT_EQ(local_modes(attach) & (ECHO | ICANON | ISIG), ECHO | ICANON | ISIG);
  }
  Process typed_ahead(command({"attach", "s"}), Process::Io::terminal);
  typed_ahead.send("q");
  EXPECT_EQ(typed_ahead.finish().status, 0);
  EXPECT_THAT(perdix({"attach"}).err, HasSubstr("needs a terminal"));
}

class Pty : public Sandbox {
 protected:
  static std::string open_pty(const std::string& name) { return split_lines(output_of({"pty", name})).at(0); }
};

TEST_F(Pty, CatShowsAPartialLineAtOnceAndEndsWithTheStream) {
  Producer producer;
  Stream log = producer.open("log");
  log.write("earlier\n");
  const std::string path = open_pty("log");
  Process cat({"cat", path});
  log.write("half");
  cat.await("earlier\nhalf");

  // Longer than a terminal's line and its buffer, with the characters that a terminal would act on.
  const std::string more = std::string(300'000, 'x') + "\r\n\tend";
  log.write("\x04\x03\x15\x7f" + more);
  log.close();
  const Outcome outcome = cat.finish();
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_TRUE(outcome.out == "earlier\nhalf" + more);
  EXPECT_TRUE(eventually([&] { return status().at("clients") == "0"; }));
}

TEST_F(Pty, ATerminalProgramGetsCarriageReturns) {
  Producer producer;
  const Stream log = producer.open("log");
  Process raw_reader({"sh", "-c", R"(exec < "$0"; stty raw; echo ready; exec cat)", open_pty("log")});
  raw_reader.await("ready\n");
  log.write("one\ntwo");
  EXPECT_EQ(raw_reader.await("two"), "ready\none\r\ntwo");
  EXPECT_THAT(perdix({"pty", "lgo"}).err, HasSubstr("no stream matches"));
}

}  // namespace
}  // namespace perdix::test
