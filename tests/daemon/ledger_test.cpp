// Stored plus counted equals written, also when the producer has gone before the daemon could hear of its drops.
#include <gmock/gmock.h>
#include <unistd.h>

#include <csignal>
#include <perdix/producer.hpp>

#include "support/sandbox.hpp"

namespace perdix::test {
namespace {

class Ledger : public Sandbox {
 protected:
  static constexpr std::size_t kLines = 20;

  /// Runs `program` in a process of its own, while the daemon stands still. Unless it is killed, it then closes.
  static void beside_a_stalled_daemon(const std::function<void(Producer&)>& program) {
    output_of({"ls"});
    const pid_t daemon = daemon_pid();
    std::fflush(nullptr);
    const pid_t child = fork();
    if (child == 0) {
      Producer producer({.ring_bytes = 64 << 10, .overflow = Overflow::drop, .patience = std::chrono::seconds(1)});
      while (!producer.flush()) {
      }
      new Frozen(daemon);  // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks): the parent lets it go on.
      program(producer);
      producer.close();
      _exit(0);
    }
    os::wait_for_exit(child);
    kill(daemon, SIGCONT);
    perdix({"wait", "**"});
  }

  static void write_lines(const Stream& stream) {
    for (std::size_t line = 0; line < kLines; ++line) stream.write("a line\n");
  }

  static std::vector<Fields> all_streams() { return parse_json_lines(output_of({"ls", "-a", "--json"})); }
  static std::size_t accounted(const Fields& stream) {
    return std::stoul(stream.at("records")) + std::stoul(stream.at("dropped"));
  }
};

TEST_F(Ledger, EachStreamKeepsItsNameItsCountAndItsEnd) {
  beside_a_stalled_daemon([](Producer& producer) {
    for (int request = 0; request < 300; ++request) {
      Stream stream = producer.open("request/" + std::to_string(request));
      write_lines(stream);
      stream.close(request == 299 ? "refused" : "");
    }
  });
  const std::vector<Fields> all = all_streams();
  ASSERT_EQ(all.size(), 300);
  for (const Fields& stream : all) {
    EXPECT_EQ(accounted(stream), kLines) << stream.at("name");
    EXPECT_EQ(stream.at("state"), "ended");
  }
  EXPECT_EQ(all.back().at("dropped"), std::to_string(kLines));
  EXPECT_EQ(all.back().at("reason"), "refused");
}

TEST_F(Ledger, DropsInTheLastMomentBeforeAKillAreCounted) {
  beside_a_stalled_daemon([](Producer& producer) {
    std::vector<Stream> streams;
    for (int i = 0; i < 100; ++i) write_lines(streams.emplace_back(producer.open("live/" + std::to_string(i))));
    raise(SIGKILL);
  });
  const std::vector<Fields> all = all_streams();
  ASSERT_EQ(all.size(), 100);
  for (const Fields& stream : all) {
    EXPECT_EQ(accounted(stream), kLines) << stream.at("name");
    EXPECT_EQ(stream.at("state"), "lost");
  }
}

TEST_F(Ledger, StreamsThatItHasNoRoomToNameAreCountedForTheirProducer) {
  constexpr std::size_t kRequests = 1200;
  beside_a_stalled_daemon([](Producer& producer) {
    for (std::size_t request = 0; request < kRequests; ++request) {
      write_lines(producer.open("request/" + std::to_string(request), {{"long", std::string(4000, 'x')}}));
    }
  });
  const std::vector<Fields> all = all_streams();
  std::size_t total = 0;
  for (const Fields& stream : all) total += accounted(stream);
  EXPECT_EQ(total, kRequests * kLines);
  EXPECT_THAT(all.back().at("name"), testing::StartsWith("unnamed/"));
  EXPECT_THAT(all.back().at("reason"),
              testing::HasSubstr(" " + std::to_string(kRequests + 1 - all.size()) + " streams"));
}

}  // namespace
}  // namespace perdix::test
