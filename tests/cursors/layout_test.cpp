// A change to the members of a class that a cursor stores.
#include "cursors/layout.hpp"

#include <perdix/perdix.hpp>
#include <set>

#include "cursors/file.hpp"
#include "support/sandbox.hpp"

namespace perdix::test {
namespace {

template <class... Members>
struct WithMembers {
  std::tuple<Members...> members;

  template <class Coder>
  void serialize(Coder& coder) {
    std::apply(coder, members);
  }
};

TEST(CursorLayout, DiffersWheneverTheBytesWould) {
  using Inner = WithMembers<int>;
  const std::set<std::string> tags{cursors::layout_of(Inner()),
                                   cursors::layout_of(WithMembers<long>()),
                                   cursors::layout_of(WithMembers<int, bool>()),
                                   cursors::layout_of(WithMembers<bool, int>()),
                                   cursors::layout_of(WithMembers<std::optional<int>>()),
                                   cursors::layout_of(WithMembers<std::array<int, 2>>()),
                                   cursors::layout_of(WithMembers<std::array<int, 3>>()),
                                   cursors::layout_of(WithMembers<std::vector<Inner>>()),
                                   cursors::layout_of(WithMembers<std::vector<WithMembers<int, int>>>())};
  EXPECT_EQ(tags.size(), 9U);
  EXPECT_EQ(cursors::layout_of(1, std::string()), "");
}

using ChangedLayout = Sandbox;

TEST_F(ChangedLayout, TheNextReaderPrintsTheHeldTextInPlaceOfTheState) {
  Producer producer;
  Stream a = producer.open("a");
  Stream b = producer.open("b");
  const std::vector<std::vector<std::string>> forms{{"--plain"}, {"--level", "info"}, {"--plain", "--level", "info"}};
  const auto read = [&](std::size_t form) {
    std::vector<std::string> arguments{"cat", "--cursor", std::to_string(form), "a", "b"};
    arguments.insert(arguments.end(), forms[form].begin(), forms[form].end());
    return output_of(arguments);
  };
  a.write("one\n10%\r20% \xe6");
  for (std::size_t form = 0; form < forms.size(); ++form) {
    EXPECT_EQ(read(form), "a | one\n");
    const cursors::File file(instance_folder() / "cursors", std::to_string(form));
    cursors::State state = file.load();
    int changed = 0;
    for (auto& [key, place] : state.by_host.at("test-host").by_key) {
      for (cursors::Held& held : place.held) {
        if (held.stage.find('#') == std::string::npos) continue;
        held = {held.stage + "0", "in another layout", held.text};
        ++changed;
      }
    }
    EXPECT_GT(changed, 0);
    file.save(state);
  }
  a.write("\x97\xa5\r3\n");
  for (std::size_t form = 0; form < forms.size(); ++form) EXPECT_EQ(read(form), "a | 30% 日\n");
}

}  // namespace
}  // namespace perdix::test
