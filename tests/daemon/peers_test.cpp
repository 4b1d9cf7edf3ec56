#include <gmock/gmock.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <perdix/perdix.hpp>

#include "os/bytes.hpp"
#include "os/socket.hpp"
#include "protocol/dial.hpp"
#include "ring/pages.hpp"
#include "support/sandbox.hpp"

namespace perdix::test {
namespace {

using protocol::Channel;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Peers : public Sandbox {
 protected:
  static Channel connect() { return protocol::connect_or_start(protocol::Instance::from_environment()); }

  static void expect_cut_off(Channel& channel, const char* why) {
    const auto read_on = [&] {
      for (;;) channel.receive(kDeadline);
    };
    EXPECT_THAT(read_on, ThrowsMessage<protocol::Refused>(HasSubstr(why)));
    EXPECT_THROW(channel.receive(kDeadline), protocol::Disconnected);
  }

  void expect_no_harm(const char* logged) const {
    output_of({"pipe", "well"}, "still working");
    EXPECT_EQ(raw("well"), "still working");
    const std::string log = os::read_file(instance_folder() / "perdixd.log");
    EXPECT_THAT(log, HasSubstr(logged));
    EXPECT_THAT(split_lines(log), testing::Contains(HasSubstr("listens at")).Times(1));
  }
};

TEST_F(Peers, JunkIsCutOffWithItsReason) {
  const auto message = [](protocol::Envelope envelope, const std::string& payload = {}) {
    return std::string(os::bytes_of(envelope)) + payload;
  };
  const std::vector<std::pair<std::string, const char*>> cases{
      {"GET / HTTP/1.1\r\n\r\n", "longer than the limit"},
      {message({0, 9, 4}), "versions 9 and 1"},
      {message({0, 1, 999}), "unknown kind"},
      {message({3, 1, 4}, "{{{"), "malformed"},
      {message({100'000, 1, 4}, std::string(100'000, '[')), "malformed"},
      {message({0, 1, 1}), "not a request"},
      {message({0, 1, 3}), "not a request"},
      {message({35, 1, 2}, R"({"producer":1,"pid":1,"program":""})"), "without its descriptor"}};
  for (const auto& [bytes, why] : cases) {
    Channel channel = connect();
    os::write_all(channel.fd(), bytes, "the socket");
    expect_cut_off(channel, why);
  }
  expect_no_harm("cut off a peer: a message is malformed");
  EXPECT_EQ(status().at("refused_peers"), std::to_string(cases.size()));
}

TEST_F(Peers, AnUnsealedOrScribbledRingIsCutOff) {
  const os::Fd event = os::make_event();
  Channel unsealed = connect();
  const os::Fd file(memfd_create("test", 0));
  unsealed.send(protocol::Produce{1}, &event);
  unsealed.send(protocol::OfferRing{}, &file);
  expect_cut_off(unsealed, "not sealed");

  Channel scribbler = connect();
  const ring::Pages pages = ring::Pages::create(2, 0, 4096);
  std::memset(pages.view().at(0), 0xff, 4096);
  pages.view().commit_word(0) = 128;
  scribbler.send(protocol::Produce{2}, &event);
  scribbler.send(protocol::OfferRing{}, &pages.file());
  expect_cut_off(scribbler, "a frame");
  expect_no_harm("cut off producer 0000000000000002");
}

TEST_F(Peers, AnotherUserIsTurnedAwayEvenWhereThePermissionsLetThemIn) {
  if (geteuid() != 0) GTEST_SKIP() << "needs root, to become another user";
  output_of({"ls"});
  const os::Path socket = instance_folder() / "socket";
  const os::Path open_to_all = folder() / "socket";
  ASSERT_EQ(link(socket.c_str(), open_to_all.c_str()), 0);
  chmod(open_to_all.c_str(), 0777);
  chmod(folder().c_str(), 0711);

  ASSERT_EQ(seteuid(12345), 0);
  std::optional<os::Fd> connection = os::connect_to(open_to_all);
  ASSERT_EQ(seteuid(0), 0);
  Channel channel(std::move(connection.value()));
  EXPECT_THROW((channel.send(protocol::List{}), channel.receive(kDeadline)), protocol::Disconnected);
  expect_no_harm("it is another user");
}

TEST_F(Peers, AViewerThatReadsNothingHoldsNobodyUpAndMissesNothing) {
  Producer producer({.ring_bytes = std::size_t{64} << 10});
  Stream log = producer.open("log");
  log.write("start");
  Process viewer(command({"cat", "-f", "--raw", "log"}));
  viewer.await("start");
  const std::string flood = random_bytes(std::size_t{16} << 20, 1);
  {
    const Frozen stalled(viewer.pid());
    for (std::size_t at = 0; at < flood.size(); at += 4096)
      ASSERT_TRUE(log.write(std::string_view(flood).substr(at, 4096)));
    ASSERT_TRUE(producer.close());
    EXPECT_TRUE(raw("log") == "start" + flood);
    EXPECT_EQ(status().at("clients"), "1");
  }
  EXPECT_TRUE(viewer.finish().out == "start" + flood);
}

}  // namespace
}  // namespace perdix::test
