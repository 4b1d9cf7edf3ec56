#pragma once

#include <gmock/gmock.h>

#include <memory>
#include <set>

#include "bridge/server.hpp"

namespace perdix::test {

/// Several hosts, each an instance with a daemon of its own.
class Hosts : public Sandbox {
 protected:
  static constexpr const char* kDesk = "desk";  // The one that pulls.

  Hosts() {
    for (const char* name : {"", "_CREDS", "_CA", "_CERT", "_KEY", "_STREAM", "_RETAIN"}) {
      set_variable(std::string("PERDIX_NATS") + name, std::nullopt);
    }
    on(kDesk);
  }

  ~Hosts() override {
    for (const std::string& host : hosts_) {
      set_variable("PERDIX_HOST", host);
      EXPECT_EQ(perdix({"stop", "--force"}).status, 0);
    }
  }

  /// Whatever starts from now on runs there.
  void on(const std::string& host) {
    hosts_.insert(host);
    set_variable("PERDIX_HOST", host);
  }

  void use(const std::string& url) { set_variable("PERDIX_NATS", url); }

  static std::unique_ptr<Process> start(const std::vector<std::string>& arguments) {
    return std::make_unique<Process>(command(arguments));
  }

  /// Its standard error goes to standard output, which can be awaited.
  static std::unique_ptr<Process> start_merged(const std::vector<std::string>& arguments) {
    std::vector<std::string> words = command(arguments);
    words.insert(words.begin(), {"sh", "-c", R"(exec "$@" 2>&1)", "sh"});
    return std::make_unique<Process>(words);
  }

  static void push() { output_of({"bridge", "push", "--once"}); }

  /// Goes to the desk, and returns what the puller said.
  std::string pull(const std::vector<std::string>& more = {}) {
    on(kDesk);
    std::vector<std::string> arguments{"bridge", "pull", "--once"};
    arguments.insert(arguments.end(), more.begin(), more.end());
    const Outcome outcome = perdix(arguments);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.err;
  }

  static bool comes_to(const std::string& name, const std::string& field, const std::string& value) {
    return eventually([&] {
      const Outcome listed = perdix({"ls", "--json", name});
      return listed.status == 0 && parse_json_lines(listed.out).at(0).at(field) == value;
    });
  }

  /// With no gap, and an ordinary end.
  static void expect_whole(const std::string& name, const std::string& bytes) {
    ASSERT_TRUE(comes_to(name, "state", "ended")) << name << ": " << perdix({"ls", "--json"}).out;
    const Outcome read = perdix({"cat", "--raw", name});
    EXPECT_EQ(read.err, "");
    EXPECT_TRUE(read.out == bytes) << name << " has " << read.out.size() << " bytes, for " << bytes.size();
    EXPECT_EQ(listing(name).at("run"), "1");
  }

  static std::vector<std::string> names() {
    std::vector<std::string> all;
    for (const Fields& stream : parse_json_lines(output_of({"ls", "-a", "--json"}))) all.push_back(stream.at("name"));
    return sorted(all);
  }

 private:
  std::set<std::string> hosts_;
};

/// The same, with one server.
class Bridge : public Hosts {
 protected:
  Bridge() { use(server_.url()); }

  NatsServer server_;
};

}  // namespace perdix::test
