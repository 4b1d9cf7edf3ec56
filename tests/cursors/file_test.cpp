#include "cursors/file.hpp"

#include <gmock/gmock.h>

#include "support/sandbox.hpp"

namespace perdix::cursors {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

class CursorFile : public testing::Test {
 protected:
  os::Path folder() const { return temporary_.path() / "cursors"; }

  os::Path saved_file() const {
    for (const auto& entry : std::filesystem::directory_iterator(folder())) {
      if (entry.path().extension() == ".cursor") return entry.path();
    }
    throw Error("no cursor has been saved");
  }

  static State some_state() {
    State state{.unwritten = "half a li"};
    state.by_host["node"].by_key[{7, 1}] = {"train", 2, {3, {40, 500}}, {1, 6}, 99, false, {{"line", "state", "text"}}};
    return state;
  }

 private:
  test::TemporaryFolder temporary_;
};

TEST_F(CursorFile, CutAtAnyByteOrWithAnyByteChangedItIsRefusedByName) {
  const File file(folder(), "mine");
  file.save(some_state());
  EXPECT_EQ(file.load().by_host.at("node").by_key.at({7, 1}).position.before.bytes, 500U);
  const std::string intact = os::read_file(saved_file());
  for (std::size_t at = 0; at < intact.size(); ++at) {
    std::string changed = intact;
    changed[at] ^= 1;
    for (const std::string& damaged : {changed, intact.substr(0, at)}) {
      os::replace_file(saved_file(), damaged);
      EXPECT_THAT([&] { file.load(); }, ThrowsMessage<Error>(HasSubstr("the cursor 'mine'"))) << at;
    }
  }
}

TEST_F(CursorFile, ALaterVersionIsRefusedAsThat) {
  const File file(folder(), "mine");
  file.save({});
  os::replace_file(saved_file(), os::read_file(saved_file()).replace(8, 1, "\x03"));
  EXPECT_THAT([&] { file.load(); }, ThrowsMessage<Error>(HasSubstr("version 3")));
}

TEST_F(CursorFile, NoNameBecomesAPath) {
  const std::vector<std::string> names{".", "..", "../../up", "/etc/x", "a/b", std::string(255, 'n')};
  for (const std::string& name : names) File(folder(), name).save({});
  EXPECT_THAT(File::names_in(folder()), testing::UnorderedElementsAreArray(names));
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder().parent_path())) {
    EXPECT_THAT(entry.path().lexically_relative(folder()),
                testing::MatchesRegex(
                    R"(\.|[0-9a-f]{32}\.(cursor|lock)|\.\./run-[0-9a-f]+(/usable|/cursors(/[0-9a-f]{32})?)?)"));
  }
  for (const std::string& name : names) EXPECT_TRUE(File(folder(), name).remove());
  EXPECT_TRUE(std::filesystem::is_empty(folder()));
}

}  // namespace
}  // namespace perdix::cursors
