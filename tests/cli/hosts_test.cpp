#include <gmock/gmock.h>

#include <set>

#include "support/sandbox.hpp"

namespace perdix::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Other hosts share the test's PERDIX_DIR.
class Hosts : public Sandbox {
 protected:
  ~Hosts() override { stop_hosts(); }

  Outcome on(const std::string& host, const std::vector<std::string>& arguments, std::string_view input = {},
             std::vector<std::string> variables = {}) {
    hosts_.insert(host);
    variables.push_back("PERDIX_HOST=" + host);
    Process process(command(arguments), Process::Io::pipes, variables);
    process.send(input);
    return process.finish();
  }

  void stop_hosts() {
    for (const std::string& host : hosts_) EXPECT_EQ(on(host, {"stop", "--force"}).status, 0);
  }

  /// Each file and folder, with its contents and when it was changed.
  std::map<os::Path, std::string> files() const {
    std::map<os::Path, std::string> all;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder())) {
      if (entry.path().native().find("/history/owner") != std::string::npos) continue;  // A daemon beats there.
      all[entry.path()] = std::to_string(entry.last_write_time().time_since_epoch().count()) +
                          (entry.is_regular_file() ? os::read_file(entry.path()) : "");
    }
    return all;
  }

  std::vector<os::Path> files_ending(const std::string& extension) const {
    std::vector<os::Path> paths;
    for (const auto& [path, contents] : files()) {
      if (path.extension() == extension && path.stem() != "perdixd") paths.push_back(path);
    }
    return paths;
  }

 private:
  std::set<std::string> hosts_;
};

TEST_F(Hosts, EightRanksOnTwoHostsPrintTheSameErrorAndEachLineShowsItsHostAndRank) {
  std::string merged;
  for (const int rank : {0, 4, 1, 5, 6, 2, 3, 7}) {
    const std::string host = rank < 4 ? "node1" : "node2";
    on(host, {"pipe", "train"}, "CUDA out of memory\n", {"RANK=" + std::to_string(rank), "WORLD_SIZE=8"});
    merged += host + "/train/rank" + std::to_string(rank) + " | CUDA out of memory\n";
  }
  EXPECT_EQ(output_of({"cat", "--host", "*", "train"}), merged);
  EXPECT_EQ(output_of({"tail", "-n1", "--plain", "--host", "node2", "--host", "node1", "train"}), merged);
  EXPECT_EQ(output_of({"grep", "--host", "node[12]", "memory", "*/rank3", "node2/train/rank4"}),
            "node1/train/rank3:1:CUDA out of memory\nnode2/train/rank4:1:CUDA out of memory\n");
  EXPECT_EQ(split_lines(output_of({"ls", "--json", "--host", "*", "node2"})).size(), 4U);
  EXPECT_EQ(perdix({"status"}).status, 1);
}

TEST_F(Hosts, OneHostReadsAsItDidThereAndNothingIsWritten) {
  const std::string bytes = random_bytes(1 << 20, 3) + "\nlast\n";
  on("odd name/..", {"pipe", "log"}, "first run\n");
  on("odd name/..", {"pipe", "log"}, bytes);
  on("odd name/..", {"pipe", "gone"}, "x");
  on("odd name/..", {"rm", "gone"});
  const std::string table = on("odd name/..", {"ls", "-a"}).out;
  stop_hosts();
  for (const os::Path& index : files_ending(".index")) std::filesystem::remove(index);

  const auto before = files();
  EXPECT_TRUE(output_of({"cat", "--host", "odd name/..", "--raw", "log"}) == bytes);
  EXPECT_EQ(output_of({"cat", "--host", "odd name/..", "log@1"}), "first run\n");
  EXPECT_EQ(output_of({"tail", "--host", "odd name/..", "-n", "1", "log"}), "last\n");
  EXPECT_EQ(output_of({"ls", "--host", "odd name/..", "-a"}), table);
  EXPECT_TRUE(files() == before);
}

TEST_F(Hosts, ABatchThatIsBeingWrittenIsNoDamageButOneThatWasLeftTornIs) {
  Process writer(command({"pipe", "log"}), Process::Io::pipes, {"PERDIX_HOST=node1"});
  for (const std::string& text : {std::string("whole\n"), std::string(2000, 'x')}) {
    writer.send(text);
    ASSERT_TRUE(eventually([&] { return on("node1", {"cat", "log"}).out.ends_with(text); }));
  }
  // What a reader may see while the daemon writes, here in a copy.
  const os::Path root = instance_folder().parent_path();
  std::filesystem::create_directory(root / "node2");
  std::filesystem::copy(root / "node1/history", root / "node2/history", std::filesystem::copy_options::recursive);
  const os::Path segment = files_ending(".log").back();
  std::filesystem::resize_file(segment, std::filesystem::file_size(segment) - 1000);

  const Outcome growing = perdix({"cat", "--host", "node2", "log"});
  EXPECT_EQ(growing.out + growing.err, "whole\n");
  EXPECT_EQ(output_of({"grep", "--host", "*", "whole"}), "node1/log:1:whole\nnode2/log:1:whole\n");
  std::filesystem::last_write_time(segment, std::filesystem::last_write_time(segment) - std::chrono::hours(1));
  EXPECT_THAT(perdix({"cat", "--host", "node2", "log"}).err, HasSubstr("damaged"));
  writer.finish();
}

TEST_F(Hosts, WhatCannotBeDoneIsOneLineThatSaysWhy) {
  const auto error_of = [](const std::vector<std::string>& arguments, int status) {
    const Outcome outcome = perdix(arguments);
    EXPECT_EQ(outcome.status, status) << outcome.err;
    return split_lines(outcome.err);
  };
  EXPECT_THAT(error_of({"ls", "--host", "*"}, 1), ElementsAre(HasSubstr("which has no history")));
  on("node10", {"pipe", "train"});
  on("node9", {"pipe", "train"});
  EXPECT_THAT(error_of({"ls", "--host", "node"}, 1), ElementsAre(HasSubstr("it has node9, node10")));
  EXPECT_THAT(error_of({"cat", "--host", "*", "trian"}, 1), ElementsAre(HasSubstr("did you mean 'train'")));
  EXPECT_THAT(error_of({"cat", "--host", "node9", "node9/train"}, 1), ElementsAre(HasSubstr("did you mean 'train'")));
  EXPECT_THAT(error_of({"cat", "--host", "*", "--raw", "train"}, 1), ElementsAre(HasSubstr("name just one")));
  EXPECT_THAT(error_of({"tail", "-f", "--host", "node8", "train"}, 1), ElementsAre(HasSubstr("no host matches")));
}

}  // namespace
}  // namespace perdix::test
