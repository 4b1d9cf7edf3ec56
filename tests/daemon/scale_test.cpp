// What spares the daemon work in a crowd must not cost anyone a stream or a record. perdix-bench has the timings.
#include <gmock/gmock.h>

#include <perdix/perdix.hpp>

#include <deque>
#include <thread>

#include "protocol/dial.hpp"
#include "support/sandbox.hpp"

namespace perdix::test {
namespace {

using testing::UnorderedElementsAreArray;

class Crowds : public Sandbox {
 protected:
  static protocol::Channel ask(const protocol::Message& request) {
    protocol::Channel daemon = protocol::connect_or_start(protocol::Instance::from_environment());
    daemon.send(request);
    return daemon;
  }

  static protocol::Channel follow(std::vector<std::string> patterns) {
    protocol::Channel daemon =
        ask(protocol::Read{.patterns = std::move(patterns), .may_be_empty = true, .follow = protocol::Follow::forever});
    while (!std::holds_alternative<protocol::CaughtUp>(daemon.receive(kDeadline))) {
    }
    return daemon;
  }

  static void await_frames(protocol::Channel& follower) {
    for (;;) {
      const protocol::Message message = follower.receive(kDeadline);
      const auto* event = std::get_if<streams::Event>(&message);
      if (event != nullptr && std::holds_alternative<streams::Frames>(event->what)) return;
    }
  }

  /// Of the streams that come before Done, or before the one called `last`.
  static std::vector<std::string> names_from(protocol::Channel& daemon, const std::string& last = {}) {
    std::vector<std::string> names;
    for (;;) {
      const protocol::Message message = daemon.receive(kDeadline);
      const auto* info = std::get_if<streams::Info>(&message);
      if (std::holds_alternative<protocol::Done>(message) || (info != nullptr && info->title() == last)) return names;
      if (info != nullptr) names.push_back(info->title());
    }
  }
};

TEST_F(Crowds, ListingsAndFollowersGetJustTheirMatchesOnce) {
  const std::vector<std::string> names{"a", "a-b", "a/x", "a/y/z", "a0", "ab/x", "b/a", "b/x"};
  const std::vector<std::pair<std::vector<std::string>, std::vector<std::string>>> cases{
      {{"a"}, {"a", "a/x", "a/y/z"}},
      {{"a/"}, {"a", "a/x", "a/y/z"}},
      {{"a/x@1"}, {"a/x"}},
      {{"a*"}, {"a", "a-b", "a/x", "a/y/z", "a0", "ab/x"}},
      {{"*/x"}, {"a/x", "ab/x", "b/x"}},
      {{"a/**/z"}, {"a/y/z"}},
      {{"a", "a/y", "*/x", "a"}, {"a", "a/x", "a/y/z", "ab/x", "b/x"}}};
  std::vector<protocol::Channel> followers;
  for (auto [patterns, matches] : cases) {
    patterns.emplace_back("last");
    followers.push_back(follow(patterns));
  }
  Producer producer;
  for (const std::string& name : names) producer.open(name).close();
  producer.open("last").close();

  for (std::size_t i = 0; i < cases.size(); ++i) {
    const auto& [patterns, matches] = cases[i];
    EXPECT_EQ(names_from(followers[i], "last"), matches) << patterns[0];
    protocol::Channel lister = ask(protocol::List{patterns});
    EXPECT_THAT(names_from(lister), UnorderedElementsAreArray(matches)) << patterns[0];
  }
}

TEST_F(Crowds, AListingIsMadeAsItIsRead) {
  Producer producer;
  const Labels labels{{"a", std::string(1000, 'x')}, {"b", std::string(1000, 'x')}, {"c", std::string(1000, 'x')}};
  constexpr std::size_t kStreams = 400;  // More than a socket and a queue hold.
  for (std::size_t i = 0; i < kStreams; ++i) producer.open("many/" + std::to_string(i), labels).close();
  producer.open("removed").close();
  protocol::Channel lister = ask(protocol::List{.every_run = true});
  EXPECT_EQ(lister.expect<streams::Info>(kDeadline).title(), "many/0");
  output_of({"rm", "removed"});
  const std::vector<std::string> rest = names_from(lister);
  ASSERT_EQ(rest.size(), kStreams - 1);
  EXPECT_EQ(rest.back(), "many/399");
}

TEST_F(Crowds, SleepingProducersAreHeardWithNoRequestAlsoBesideAFlood) {
  std::deque<Producer> producers;
  std::vector<Stream> quiet;
  std::vector<protocol::Channel> followers;
  for (int i = 0; i < 20; ++i) {
    const std::string name = "quiet/" + std::to_string(i);
    quiet.push_back(producers.emplace_back().open(name));
    followers.push_back(follow({name}));
  }
  const auto hear_each = [&] {
    for (std::size_t i = 0; i < 5 * quiet.size(); ++i) {
      quiet[i % quiet.size()].write("word");
      await_frames(followers[i % quiet.size()]);
    }
  };
  hear_each();

  Producer flooder;
  const Stream flood = flooder.open("flood");
  const std::jthread flooding([&](const std::stop_token& token) {
    while (!token.stop_requested()) flood.write("x");
  });
  hear_each();
}

}  // namespace
}  // namespace perdix::test
