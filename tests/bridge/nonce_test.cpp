// A login with --nats-creds signs the nonce in the server's greeting. These are the greetings that libnats trips over.
#include <arpa/inet.h>
#include <sys/socket.h>

#include <array>
#include <fstream>

#include "bridge/fixture.hpp"
#include "bridge/identity.hpp"
#include "os/socket.hpp"

namespace perdix::test {
namespace {

using testing::HasSubstr;

/// Stands in for a server, since a real one lets nobody choose its nonce.
class Greeter {
 public:
  Greeter() : listener_(os::Fd::checked(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "cannot make a socket")) {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    if (bind(listener_.get(), generic, size) != 0 || listen(listener_.get(), 1) != 0 ||
        getsockname(listener_.get(), generic, &size) != 0) {
      os::fail("cannot listen");
    }
    url_ = "nats://127.0.0.1:" + std::to_string(ntohs(address.sin_port));
  }

  const std::string& url() const { return url_; }

  /// Greets the next client, and refuses it as a server does. Returns its first line, if it has one.
  std::string greet(const std::string& nonce) const {
    if (!os::wait_for(listener_.get(), POLLIN, kDeadline)) throw Error("no client came");
    const os::Fd client = os::accept_from(listener_).value();
    os::write_all(client.get(), R"(INFO {"auth_required":true,"nonce":")" + nonce + "\"}\r\n", "the client");
    std::array<char, 4096> buffer{};
    for (std::string said; os::wait_for(client.get(), POLLIN, kDeadline);) {
      const ssize_t count = recv(client.get(), buffer.data(), buffer.size(), 0);
      if (count <= 0) return said;  // libnats hangs up with a reset.
      said.append(buffer.data(), count);
      if (said.ends_with("PING\r\n")) {
        os::write_all(client.get(), "-ERR 'Authorization Violation'\r\n", "the client");
        return split_lines(said).at(0);
      }
    }
    throw Error("the client says nothing");
  }

 private:
  os::Fd listener_;
  std::string url_;
};

class Nonces : public Hosts {
 protected:
  Nonces() {
    std::ofstream(folder() / "user.creds") << user_.creds(user_.vouch_for(user_, R"("type":"user")"));
    set_variable("PERDIX_NATS_CREDS", folder() / "user.creds");
  }

  std::string nonce_whose_signature(bool starts_with_zero) const {
    for (int number = 0;; ++number) {
      const std::string nonce = std::to_string(number);
      const std::string digits = user_.sign(nonce);
      if ((digits[0] == 'A' && digits[1] >= 'A' && digits[1] <= 'P') == starts_with_zero) return nonce;
    }
  }

  const Identity user_{Identity::kUser};
};

TEST_F(Nonces, OneWhoseSignatureStartsWithAZeroByteIsTradedForAnother) {
  const Greeter server;
  use(server.url());
  const std::string unlucky = nonce_whose_signature(true);
  const std::string usual = nonce_whose_signature(false);
  const std::unique_ptr<Process> bridge = start({"bridge", "pull", "--once"});
  ASSERT_EQ(server.greet(unlucky), "");
  ASSERT_EQ(server.greet(unlucky), "");
  EXPECT_THAT(server.greet(usual), HasSubstr(R"("sig":")" + user_.sign(usual) + '"'));
  EXPECT_THAT(bridge->finish().err, HasSubstr("Authorization Violation"));
}

TEST_F(Nonces, AnOpenServerSendsNoneAndLetsTheUserIn) {
  const NatsServer server;
  use(server.url());
  on("node1");
  output_of({"pipe", "log"}, "text\n");
  push();
  pull();
  expect_whole("node1/log", "text\n");
}

TEST_F(Nonces, AServerWithPasswordsSendsNoneAndSaysWhatIsWrong) {
  const NatsServer server("authorization {user: lab, password: hush}");
  use(server.url());
  const Outcome outcome = perdix({"bridge", "pull", "--once"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("check the credentials"));
}

}  // namespace
}  // namespace perdix::test
