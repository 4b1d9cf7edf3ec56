// Followers of a server that opens a stream for each request.
#include <gmock/gmock.h>

#include <perdix/perdix.hpp>

#include <csignal>
#include <deque>
#include <fstream>

#include "cursors/file.hpp"
#include "support/sandbox.hpp"

namespace perdix::test {
namespace {

class Following : public Sandbox {
 protected:
  static std::string reply_to(int request) { return "reply " + std::to_string(request) + "."; }

  /// The replies in a reader's output of any form.
  static std::vector<int> replies_in(const std::string& output) {
    std::vector<int> replies;
    for (const std::string& line : split_lines(output)) {
      const std::size_t at = line.find("reply ");
      replies.push_back(at == std::string::npos ? -1 : std::stoi(line.substr(at + 6)));
    }
    return replies;
  }

  static std::vector<int> requests(int first, int end) {
    std::vector<int> all;
    for (int request = first; request < end; ++request) all.push_back(request);
    return all;
  }

  void serve(int count, const std::string& only_name = "") {
    for (const int end = served + count; served < end; ++served) {
      server.open(only_name.empty() ? "req/" + std::to_string(served) : only_name).write(reply_to(served) + '\n');
    }
    ASSERT_TRUE(server.flush());
  }

  void follow(std::vector<std::string> arguments) {
    followers.emplace_back(command(std::move(arguments))).await(reply_to(served - 1));
  }

  void await_followers() {
    for (Process& follower : followers) follower.await(reply_to(served - 1));
  }

  static std::string stop(Process& follower) {
    follower.signal(SIGTERM);
    return follower.finish().out;
  }

  std::size_t places() const {
    return cursors::File(instance_folder() / "cursors", "c").load().by_host.at("test-host").by_key.size();
  }

  Producer server{{.patience = kDeadline}};
  std::deque<Process> followers;
  int served = 0;
};

TEST_F(Following, AStreamThatComesAndExpiresWhileItHasNoDaemonIsAGap) {
  serve(1);
  follow({"cat", "-F", "--json", "--cursor", "c", "req"});
  {
    const Frozen away(followers.front().pid());
    ASSERT_EQ(Process({program("perdixd"), "--replace", "--detach", "--retain", "1M"}).finish().status, 0);
    output_of({"pipe", "req/brief"}, random_bytes(200'000, 1));
    for (int flood = 0; perdix({"ls", "req/brief"}).status == 0; ++flood) {
      ASSERT_LT(flood, 100);
      output_of({"pipe", "flood" + std::to_string(flood)}, random_bytes(400'000, flood));
    }
  }
  serve(1);
  await_followers();
  const std::vector<Fields> lines = parse_json_lines(stop(followers.front()));
  EXPECT_THAT(lines,
              testing::Contains(testing::IsSupersetOf(Fields{{"stream", "req/brief"}, {"gap/reason", "expired"}})));
  EXPECT_EQ(output_of({"cat", "--json", "--cursor", "c", "req"}), "");
}

TEST_F(Following, KilledDaemonsCostNoFormOfOutputAStreamAndRepeatNone) {
  serve(1);
  follow({"tail", "-F", "req"});
  follow({"cat", "-F", "--plain", "--level", "info", "req"});
  follow({"cat", "-F", "--json", "--cursor", "c", "req"});
  for (const int count : {1500, 500, 500}) {
    serve(count);
    followers.front().await(reply_to(served - 100));  // The others' pipes are full, so they are behind.
    kill_daemon();
  }
  serve(100);
  await_followers();
  for (Process& follower : followers) {
    const std::string output = stop(follower);
    EXPECT_EQ(replies_in(output), requests(0, served));
    EXPECT_THAT(split_lines(output).back(), testing::HasSubstr("req/" + std::to_string(served - 1)));
  }
}

TEST_F(Following, ACursorKeepsFewPlacesAndStillKnowsWhatItHasRead) {
  serve(1);
  follow({"cat", "-F", "--cursor", "c", "req"});
  server.open("other").write("unread\n");
  const Stream live = server.open("req/live");
  serve(2500);
  await_followers();
  EXPECT_EQ(replies_in(stop(followers.front())), requests(0, served));
  EXPECT_LT(places(), 2000U);

  serve(3);
  EXPECT_EQ(replies_in(output_of({"cat", "--cursor", "c", "req"})), requests(served - 3, served));
  live.write("at last\n");
  EXPECT_THAT(split_lines(output_of({"cat", "--cursor", "c", "**"})),
              testing::ElementsAre(testing::EndsWith("| unread"), testing::EndsWith("| at last")));
}

TEST_F(Following, AFollowerOfOneNameKeepsToItAndLeavesOthersUnread) {
  serve(1, "job");
  follow({"cat", "-F", "--raw", "--cursor", "c", "job"});
  server.open("job/sub").write("below\n");
  serve(1500, "job");
  await_followers();
  kill_daemon();
  server.open("job/sub").write("again\n");
  serve(1, "job");
  await_followers();
  EXPECT_EQ(replies_in(stop(followers.front())), requests(0, served));
  EXPECT_LT(places(), 1500U);
  EXPECT_THAT(split_lines(output_of({"cat", "--cursor", "c", "job"})),
              testing::ElementsAre(testing::EndsWith("| below"), testing::EndsWith("| again")));
}

TEST_F(Following, MemoryDoesNotGrowWithTheStreamsThatHaveEnded) {
  if (PERDIX_SANITIZED) GTEST_SKIP() << "sanitizers hold freed memory back";
  serve(1);
  follow({"tail", "-F", "req"});
  follow({"cat", "-F", "--plain", "req"});
  follow({"cat", "-F", "--json", "--cursor", "c", "req"});
  const auto kibibytes_after = [this](int rounds) {
    for (int round = 0; round < rounds; ++round) {
      serve(250);
      await_followers();
    }
    std::vector<long> sizes;
    for (const Process& follower : followers) {
      std::ifstream status("/proc/" + std::to_string(follower.pid()) + "/status");
      for (std::string word; status >> word && word != "RssAnon:";) {
      }
      EXPECT_TRUE(status >> sizes.emplace_back());
    }
    return sizes;
  };
  const std::vector<long> early = kibibytes_after(10);
  const std::vector<long> late = kibibytes_after(16);
  // Remembering these 4,000 streams would take 4 MiB or more.
  for (std::size_t i = 0; i < early.size(); ++i) EXPECT_LT(late[i] - early[i], 1536) << i;
}

}  // namespace
}  // namespace perdix::test
