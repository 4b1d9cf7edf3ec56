// Credentials, TLS, and what is said when they are wrong.
#include <fstream>

#include "bridge/fixture.hpp"
#include "bridge/identity.hpp"

namespace perdix::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Access : public Hosts {
 protected:
  /// Each direction fails with one line that names `cause`, and does not wait for better times.
  static void expect_refusal(const std::vector<std::string>& flags, const std::string& cause, int status = 1) {
    for (const char* direction : {"push", "pull"}) {
      std::vector<std::string> arguments{"bridge", direction};
      arguments.insert(arguments.end(), flags.begin(), flags.end());
      const Outcome outcome = perdix(arguments);
      EXPECT_EQ(outcome.status, status) << outcome.err;
      EXPECT_THAT(split_lines(outcome.err), testing::ElementsAre(AllOf(HasSubstr(cause), Not(HasSubstr("hush")))));
    }
  }

  void expect_passage() {
    on("node1");
    output_of({"pipe", "log"}, "text\n");
    push();
    pull();
    expect_whole("node1/log", "text\n");
  }

  /// NAME.pem, which signs itself, and NAME.key. Returns the path without its ending.
  std::string certify(const std::string& name, const std::string& address) const {
    const std::string path = folder() / name;
    const Outcome made = Process({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                                  "-nodes", "-subj", "/CN=" + name, "-addext", "subjectAltName=IP:" + address, "-out",
                                  path + ".pem", "-keyout", path + ".key"})
                             .finish();
    EXPECT_EQ(made.status, 0) << made.err;
    return path;
  }
};

TEST_F(Access, AWrongPasswordIsSaidAndNeverShown) {
  const NatsServer server("authorization {user: lab, password: 'hush@a,b:c'}");
  expect_refusal({"--nats", "nats://lab:hush@" + server.endpoint()}, "check the credentials");
  expect_refusal({"--nats", server.url()}, "check the credentials");
  const std::string url = "nats://lab:hush%40a,b:c@" + server.endpoint();
  use(url + ", " + url);
  expect_passage();
}

TEST_F(Access, SoIsAWrongTokenAndTheRightOneMayStandInTheConfigFile) {
  const NatsServer server("authorization {token: hush1}");
  expect_refusal({"--nats", "nats://hush2@" + server.endpoint()}, "check the credentials");
  std::ofstream(folder() / "config.toml") << "[bridge]\nnats = 'nats://hush1@" << server.endpoint() << "'\n";
  set_variable("PERDIX_CONFIG", folder() / "config.toml");
  expect_passage();
}

TEST_F(Access, ACredsFileLogsInHoweverItWasSavedAndAStrangersDoesNot) {
  const Identity owner(Identity::kOperator);
  const Identity system(Identity::kAccount);
  const Identity lab(Identity::kAccount);
  const Identity user(Identity::kUser);
  const std::string unlimited = R"("subs":-1,"data":-1,"payload":-1)";
  const auto account = [&](const Identity& identity, const std::string& more) {
    const std::string claims = R"("type":"account","limits":{"conn":-1,"imports":-1,"exports":-1,"wildcards":true,)";
    return identity.key() + ": '" + owner.vouch_for(identity, claims + unlimited + more + "}") + "'\n";
  };
  const NatsServer server("operator: '" + owner.vouch_for(owner, R"("type":"operator")") +
                          "'\nsystem_account: " + system.key() + "\nresolver: MEMORY\nresolver_preload {\n" +
                          account(system, "") + account(lab, R"(,"disk_storage":-1,"streams":-1,"consumer":-1)") + "}");
  use(server.url());
  const std::string claims = R"("type":"user",)" + unlimited;
  const std::string creds = user.creds(lab.vouch_for(user, claims));
  std::string mistyped = creds;
  mistyped.at(mistyped.find("\nSU") + 20) ^= 1;
  const os::Path file = folder() / "user.creds";
  set_variable("PERDIX_NATS_CREDS", file);

  for (const std::string& wrong : {user.creds(Identity(Identity::kAccount).vouch_for(user, claims)),
                                   creds.substr(0, creds.size() / 2), mistyped, std::string("hush"), std::string()}) {
    std::ofstream(file) << wrong;
    expect_refusal({}, "--nats-creds");
  }
  std::string from_windows = "\xef\xbb\xbf";
  for (const std::string& line : split_lines(creds)) from_windows += line + "\r\n";
  for (const std::string& saved : {from_windows, creds.substr(0, creds.size() - 1), creds}) {
    std::ofstream(file) << saved;
    pull();
  }
  expect_passage();
}

TEST_F(Access, AUserWhoMayNotPublishIsToldAndLosesNothing) {
  const NatsServer server(
      "authorization {users: [{user: all, password: hush},"
      "{user: other, password: hush, permissions: {publish: ['$JS.API.STREAM.INFO.PERDIX', 'perdix.PERDIX.node2']}}]}");
  use("nats://all:hush@" + server.endpoint());
  pull();
  on("node1");
  output_of({"pipe", "early"}, "text\n");
  const Outcome refused = perdix({"bridge", "push", "--nats", "nats://other:hush@" + server.endpoint()});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, AllOf(HasSubstr("refuses this user"), HasSubstr("perdix.PERDIX.node1")));
  expect_passage();
  expect_whole("node1/early", "text\n");
}

TEST_F(Access, ThePermissionsInTheManualAreEnough) {
  const auto user = [](const std::string& name, const std::string& subjects) {
    return "{user: " + name + ", password: hush, permissions: {subscribe: '_INBOX.>', " +
           "publish: ['$JS.API.STREAM.INFO.PERDIX', " + subjects + "]}}";
  };
  const std::string pulling =
      "'$JS.API.STREAM.CREATE.PERDIX', '$JS.API.CONSUMER.*.PERDIX', '$JS.API.CONSUMER.*.PERDIX.>', ";
  const NatsServer server("authorization {users: [" + user("host", "'perdix.PERDIX.node1'") + ", " +
                          user("desk", pulling + "'$JS.FC.PERDIX.>'") + ", " +
                          user("asker", pulling + "'$JS.API.CONSUMER.MSG.NEXT.PERDIX.*'") + "]}");
  use("nats://desk:hush@" + server.endpoint());
  pull();
  on("node1");
  const std::string bytes = random_bytes(12 << 20, 3);  // Enough for flow control.
  output_of({"pipe", "log"}, bytes);
  output_of({"bridge", "push", "--once", "--nats", "nats://host:hush@" + server.endpoint()});
  EXPECT_EQ(pull(), "");
  expect_whole("node1/log", bytes);
  on("another desk");
  output_of({"bridge", "pull", "--once", "--nats", "nats://asker:hush@" + server.endpoint()});
  expect_whole("node1/log", bytes);
}

TEST_F(Access, BothSidesOfTlsAreChecked) {
  const std::string own = certify("server", NatsServer::address());
  const std::string client = certify("client", "127.0.0.1");
  const NatsServer server("tls {cert_file: '" + own + ".pem', key_file: '" + own + ".key', ca_file: '" + client +
                          ".pem', verify: true, timeout: 30}");
  use("tls://" + server.endpoint());
  expect_refusal({"--nats-ca", own + ".pem"}, "--nats-cert");
  set_variable("PERDIX_NATS_CERT", client + ".pem");
  set_variable("PERDIX_NATS_KEY", client + ".key");
  expect_refusal({"--nats-ca", client + ".pem"}, "--nats-ca");
  expect_refusal({}, "--nats-ca");
  set_variable("PERDIX_NATS_CA", own + ".pem");
  expect_passage();
}

TEST_F(Access, AFileInTheConfigFileMayLieUnderATilde) {
  const os::Path own = certify("server", NatsServer::address());
  const NatsServer server("tls {cert_file: '" + own.native() + ".pem', key_file: '" + own.native() +
                          ".key', timeout: 30}");
  use("tls://" + server.endpoint());
  set_variable("HOME", own.parent_path());
  std::ofstream(folder() / "config.toml") << "[bridge]\nnats-ca = '~/" << own.filename().native() << ".pem'\n";
  set_variable("PERDIX_CONFIG", folder() / "config.toml");
  expect_passage();
}

TEST_F(Access, ATrustedCertificateForAnotherAddressIsRefusedAndSoIsNoTls) {
  const std::string own = certify("server", "127.0.0.1");
  const NatsServer misnamed("tls {cert_file: '" + own + ".pem', key_file: '" + own + ".key', timeout: 30}");
  expect_refusal({"--nats", misnamed.url(), "--nats-ca", own + ".pem"}, "check the server's name");
  const NatsServer open({}, 1);
  expect_refusal({"--nats", "tls://" + open.endpoint()}, "has no TLS");
}

TEST_F(Access, SlipsAreNamed) {
  NatsServer server;
  expect_refusal({}, "name a server", 2);
  expect_refusal({"--nats", "http://lab:hush@" + server.endpoint()}, "begins with nats://", 2);
  expect_refusal({"--nats", "nats://lab:hush@" + NatsServer::address() + ":port"}, "HOST:PORT", 2);
  use(server.url());
  expect_refusal({"--nats-stream", "a.b"}, "letters", 2);
  expect_refusal({"--nats-retain", "9T"}, "--nats-retain");
  expect_refusal({"--nats-creds", folder() / "absent"}, "No such file");
  server.kill();
  expect_refusal({"--once"}, "no server answers");
}

}  // namespace
}  // namespace perdix::test
