// Clusters that are too small for three replicas, and servers that cannot serve at all.
#include <csignal>
#include <string>
#include <utility>

#include "bridge/fixture.hpp"

namespace perdix::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

using Cluster = Hosts;

TEST_F(Cluster, OneOfTwoServersGetsTwoReplicasOrSaysThatItHasNoRoom) {
  const NatsServer one(NatsServer::in_cluster(0, 2), 0);
  const NatsServer two(NatsServer::in_cluster(1, 2), 1);
  use(one.url() + "," + two.url());
  const auto greedy = start({"bridge", "pull", "--nats-stream", "HUGE", "--nats-retain", "9T"});
  on("node1");
  const std::string bytes = random_bytes(2 << 20, 1);
  output_of({"pipe", "log"}, bytes);
  const Outcome pushed = perdix({"bridge", "push", "--once"});
  ASSERT_EQ(pushed.status, 0) << pushed.err;
  EXPECT_THAT(pushed.err, HasSubstr("with 2 replicas"));
  EXPECT_EQ(ask(one, "$JS.API.STREAM.INFO.PERDIX").value().at("config/num_replicas"), "2");
  pull();
  expect_whole("node1/log", bytes);

  const Outcome refused = greedy->finish();
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, AllOf(HasSubstr("insufficient storage"), HasSubstr("--nats-retain")));
}

// All in one test, since each has to outwait an election.
TEST_F(Cluster, OneThatNeverServesIsAnErrorThatSaysWhyUnlessTheBridgeHasWorkedBefore) {
  const NatsServer half(NatsServer::in_cluster(0, 2), 0);
  const NatsServer plain("accounts {lab {users: [{user: lab, password: hush}]}}\nno_auth_user: lab", 2);
  const NatsServer good({}, 3);
  use(good.url());
  on("node1");
  output_of({"pipe", "log"}, "text\n");
  push();
  pull();

  use(half.url());
  const auto old_puller = start_merged({"bridge", "pull"});
  on("node1");
  const auto old_pusher = start_merged({"bridge", "push"});
  const auto pusher = start({"bridge", "push", "--cursor", "new/push"});
  const auto puller = start({"bridge", "pull", "--cursor", "new/pull"});
  const auto without = start({"bridge", "push", "--cursor", "new/other", "--nats", plain.url()});
  for (const auto& [process, cause] :
       {std::pair{pusher.get(), "both of two"}, {puller.get(), "both of two"}, {without.get(), "with -js"}}) {
    const Outcome outcome = process->finish();
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(split_lines(outcome.err).back(), AllOf(HasSubstr(cause), testing::Not(HasSubstr("trying again"))));
  }
  for (Process* waiting : {old_pusher.get(), old_puller.get()}) {
    waiting->await("both of two");
    waiting->signal(SIGTERM);
    EXPECT_EQ(waiting->finish().status, 0);
  }
}

}  // namespace
}  // namespace perdix::test
