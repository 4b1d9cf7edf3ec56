#include <perdix/producer.hpp>

#include <fstream>
#include <iterator>

#include "daemon/disk_fixture.hpp"

namespace perdix::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

class Removing : public FaultyDisk {
 protected:
  std::vector<std::string> files_with(const std::string& text) const {
    std::vector<std::string> found;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(instance_folder())) {
      if (std::error_code gone; !entry.is_regular_file(gone)) continue;
      std::ifstream file(entry.path(), std::ios::binary);  // The daemon can be renaming it.
      const std::string contents(std::istreambuf_iterator<char>(file), {});
      if (contents.find(text) != std::string::npos) found.push_back(entry.path());
    }
    return found;
  }

  static void serve_requests(int count) {
    Producer producer;
    for (int request = 0; request < count; ++request) {
      producer.open("request/" + std::to_string(request)).write("reply " + random_bytes(300, request));
    }
  }
};

TEST_F(Removing, ErasesAStreamsTextNameLabelsAndReasonWhileItsProducerGoesOn) {
  Producer producer;
  const Stream server = producer.open("server");
  server.write("up\n");
  Stream request = producer.open("SECRET-name", {{"who", "SECRET-label"}});
  request.write("SECRET-text\n");
  request.close("SECRET-reason");
  server.write("served\n");
  Process follower(command({"cat", "-f", "server"}));
  follower.await("served\n");
  ASSERT_THAT(files_with("SECRET"), testing::Not(IsEmpty()));

  output_of({"rm", "SECRET-name"});
  EXPECT_THAT(files_with("SECRET"), IsEmpty());
  server.write("down\n");
  producer.close();
  const Outcome followed = follower.finish();
  EXPECT_EQ(followed.out + followed.err, "up\nserved\ndown\n");
  output_of({"stop"});
  EXPECT_THAT(files_with("SECRET"), IsEmpty());

  for (const char* cache : {".index", "summary"}) {
    for (const std::string& path : in_history(cache)) std::filesystem::remove(path);
  }
  const Outcome read = perdix({"cat", "**"});
  EXPECT_EQ(read.out + read.err, "up\nserved\ndown\n");
}

TEST_F(Removing, ErasesFromCompressedSegmentsToo) {
  set_variable("PERDIX_RETAIN", "2m");
  const std::string secret = random_bytes(2000, 1);  // It does not compress, and so shows in the file.
  const std::string line = std::string(999, '.') + "\n";
  Producer producer;
  const Stream server = producer.open("server");
  producer.open("request").write(secret);
  for (int i = 0; i < 300; ++i) server.write(line);
  producer.close();
  const std::string part = secret.substr(500, 20);
  ASSERT_TRUE(eventually([&] { return !in_history(".packed").empty() && in_history("1.log").empty(); }));
  output_of({"stop"});
  ASSERT_EQ(raw("request"), secret);

  output_of({"rm", "request"});
  output_of({"stop"});
  EXPECT_THAT(files_with(part), IsEmpty());
  EXPECT_THAT(files_with("request"), IsEmpty());
  const Outcome read = perdix({"cat", "**"});
  EXPECT_EQ(read.err, "");
  EXPECT_EQ(read.out.size(), 300 * line.size());
}

TEST_F(Removing, WhatAKilledDaemonLeftUnerasedTheNextErases) {
  Producer producer;
  const Stream server = producer.open("server");
  producer.open("SECRET-name").write("SECRET-text\n");
  producer.close();
  ASSERT_TRUE(eventually([] { return metric("sync_lag_seconds") == 0; }));
  fail("sync", 0);
  Process removing(command({"rm", "SECRET-name"}));
  ASSERT_TRUE(eventually([&] { return std::filesystem::exists(controls() / "hanging"); }));
  output_of({"pipe", "meanwhile"}, "the drain goes on\n");
  kill_daemon();
  mend("sync");
  removing.finish();
  EXPECT_TRUE(eventually([&] { return files_with("SECRET").empty(); }));
}

TEST_F(Removing, CatAndGrepCountTheStreamsThatRetentionHasForgottenUntilTheirGroupIsRemoved) {
  set_variable("PERDIX_RETAIN", "1m");
  constexpr int kRequests = 2500;
  serve_requests(kRequests);
  const std::size_t forgotten = kRequests - parse_json_lines(output_of({"ls", "-a", "--json"})).size();
  ASSERT_GT(forgotten, 1000);
  const std::string notice = "perdix: " + std::to_string(forgotten) +
                             " older streams no longer listed: " + std::to_string(forgotten) + " records (" +
                             std::to_string(forgotten * 306) + " bytes) expired\n";
  EXPECT_THAT(perdix({"cat", "request"}).err, testing::StartsWith(notice));
  EXPECT_THAT(perdix({"grep", "reply", "request/*"}).err, testing::StartsWith(notice));
  EXPECT_THAT(perdix({"cat", "--host", "test-host", "**"}).err, testing::StartsWith(notice));
  EXPECT_EQ(perdix({"cat", "request/2499"}).err, "");

  output_of({"rm", "request"});
  EXPECT_THAT(files_with("request/"), IsEmpty());
  EXPECT_THAT(perdix({"cat", "request"}).err, testing::Not(HasSubstr("older")));
}

TEST_F(Removing, ThatTheDiskRefusesSaysSoAndIsFinishedOnceItCanBe) {
  Producer producer;
  const Stream server = producer.open("server");
  producer.open("SECRET-name").write("SECRET-text\n");
  ASSERT_TRUE(producer.flush());
  fail("write", ENOSPC);
  const Outcome refused = perdix({"rm", "SECRET-name"});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, HasSubstr("not complete"));
  mend("write");
  EXPECT_TRUE(eventually([&] { return files_with("SECRET").empty(); }));
}

}  // namespace
}  // namespace perdix::test
