// Peers of protocol version 1, whose bytes are spelt out here, and a parcel of that time.
#include <poll.h>

#include <csignal>

#include "daemon/peers.hpp"
#include "os/socket.hpp"

namespace perdix::test {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;

std::string of_version_one(char type, const std::string& payload) {
  return std::string(os::bytes_of(static_cast<detail::u32>(payload.size()))) + "\1\0"s + type + '\0' + payload;
}

protocol::Instance older_instance() { return protocol::Instance::from_environment().of_first_release(); }

/// A child process that holds the locks and the socket of release 0.2.0, and refuses every request.
class OlderDaemon {
 public:
  explicit OlderDaemon(bool has_this_history) {
    const auto instance = older_instance();
    instance.prepare();
    os::make_private_directory(instance.history());
    os::Pipe ready = os::make_pipe();
    pid_ = fork();
    if (pid_ == 0) {
      [[maybe_unused]] const auto socket_lock = os::try_lock(instance.socket_lock());
      [[maybe_unused]] const auto history_lock =
          has_this_history ? os::try_lock(instance.history() += ".lock") : std::nullopt;
      const os::Fd listener = os::listen_at(instance.socket());
      ready.writing.reset();
      for (std::deque<protocol::Channel> peers; os::wait_for(listener.get(), POLLIN, kDeadline);) {
        if (auto peer = os::accept_from(listener)) {
          send_bytes(peers.emplace_back(std::move(*peer)), of_version_one(0, R"({"message":"versions differ"})"));
        }
      }
      _exit(1);
    }
    ready.writing.reset();
    os::wait_for(ready.reading.get(), POLLIN, kDeadline);
  }
  OlderDaemon(const OlderDaemon&) = delete;
  OlderDaemon& operator=(const OlderDaemon&) = delete;
  ~OlderDaemon() {
    kill(pid_, SIGKILL);
    os::wait_for_exit(pid_);
  }

  pid_t pid() const { return pid_; }

 private:
  pid_t pid_;
};

using Versions = Sandbox;

TEST_F(Versions, AnOlderProgramIsRefusedInAFormThatItReads) {
  for (const std::string& request :
       {of_version_one(2, R"({"pid":1,"producer":7,"program":"old"})"), of_version_one(4, R"({"patterns":[]})")}) {
    const protocol::Channel daemon = protocol::connect_or_start(protocol::Instance::from_environment());
    send_bytes(daemon, request);
    ASSERT_TRUE(os::wait_for(daemon.fd(), POLLIN, kDeadline));
    std::array<char, 1024> buffer{};
    const std::string answer(os::read_some(daemon.fd(), buffer, "the socket"));
    ASSERT_GT(answer.size(), 8);
    EXPECT_EQ(os::load<detail::u32>(answer), answer.size() - 8);
    EXPECT_EQ(answer.substr(6, 2), "\0\0"s);
    EXPECT_THAT(parse_json_lines(answer.substr(8) + '\n').at(0).at("message"),
                testing::AllOf(HasSubstr("older than the running perdixd"), HasSubstr("link the program again")));
  }
}

TEST_F(Versions, AnOlderDaemonIsNamedWithARemedyThatWorks) {
  const OlderDaemon older(true);
  const Outcome refused = perdix({"ls"});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, HasSubstr("'perdixd --replace --detach'"));

  testing::internal::CaptureStdout();
  Producer().open("log").write("not lost\n");
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "not lost\n");

  EXPECT_EQ(Process({program("perdixd"), "--replace", "--detach"}).finish().status, 0);
  EXPECT_FALSE(is_running(older.pid()));
  EXPECT_EQ(perdix({"ls"}).status, 0);
}

TEST_F(Versions, AnOlderDaemonWithAnotherHistoryIsLeftAlone) {
  const OlderDaemon older(false);
  EXPECT_EQ(Process({program("perdixd"), "--replace", "--detach"}).finish().status, 0);
  EXPECT_TRUE(is_running(older.pid()));
}

TEST_F(Versions, AnOlderDaemonIsNotReplacedWhileItRecordsAJob) {
  const OlderDaemon older(true);
  os::Fd job = older_instance().runtime().listen(older_instance().job_socket(7));
  EXPECT_THAT(Process({program("perdixd"), "--replace", "--detach"}).finish().err,
              HasSubstr("could not record its jobs"));
  EXPECT_TRUE(is_running(older.pid()));
  job.reset();
  EXPECT_EQ(Process({program("perdixd"), "--replace", "--detach"}).finish().status, 0);
}

// As a NATS server got it from a pusher. It is never regenerated.
TEST_F(Versions, AStoredParcelOfVersionOneOpens) {
  const std::string parcel = os::read_file(os::Path(PERDIX_SAMPLES) / "1.parcel");
  protocol::Channel daemon = protocol::connect_or_start(protocol::Instance::from_environment());
  daemon.send(protocol::Import{parcel});
  EXPECT_EQ(daemon.expect<protocol::Imported>(kDeadline).failure, "");
  EXPECT_EQ(raw("node1/log"), "one\ntwo\n");
  EXPECT_EQ(raw("node1/printed"), "loss 0.5\n");
  EXPECT_EQ(raw("node1/reply"), "red fox");
  EXPECT_EQ(raw("node1/job"), "hello\r\n");
  EXPECT_EQ(listing("node1/job").at("exit"), "3");
}

}  // namespace
}  // namespace perdix::test
