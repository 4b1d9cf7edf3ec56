#include <gmock/gmock.h>

#include <perdix/perdix.hpp>

#include "support/daemon_killer.hpp"
#include "support/sandbox.hpp"

namespace perdix::test {
namespace {

using testing::HasSubstr;
using CatOnATerminal = Sandbox;

TEST_F(CatOnATerminal, PassesOnlyHarmlessEscapes) {
  output_of({"pipe", "s"}, "\x1b]52;c;c2VjcmV0\a\x1b[6n\x1b[?1049h\x1b[31mred");
  EXPECT_EQ(Process(command({"cat", "s"}), Process::Io::terminal).finish().out, "\x1b[31mred\x1b[0m");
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

TEST_F(Pty, AStopEndsItWithAMarkerOrRemovesItUnread) {
  Process pipe(command({"pipe", "log"}));
  pipe.send("before\n");
  await_stream("log");
  open_pty("log");
  Process cat({"cat", open_pty("log")});
  cat.await("before\n");
  output_of({"stop", "--force"});
  EXPECT_EQ(cat.finish().out, "before\n\n[perdix: perdixd was stopped before all had been read]\n");
  pipe.finish();
  EXPECT_TRUE(eventually([&] { return processes_of(instance_folder().parent_path(), "perdix").empty(); }));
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
