// Real shells in a tmux pane, where `perdix` is a function that shows its arguments once Enter is pressed.
#include <gmock/gmock.h>

#include "support/tmux.hpp"

namespace perdix::test {
namespace {

using testing::HasSubstr;
using testing::Not;

// NOLINTNEXTLINE(misc-multiple-inheritance): it is how GoogleTest gives a fixture a parameter.
class Completion : public TmuxSandbox, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    const std::string common = R"(PS1='ready> '; cd "$HOME"
      perdix() { if [ "$1" = __complete ]; then "$PROGRAM" "$@"; else printf '<%s>' "$@" >>typed; echo >>typed; fi; }
    )";
    os::replace_file(folder() / ".bashrc", common + R"(bind 'set show-all-if-ambiguous on'; . "$FILES/perdix.bash")");
    os::replace_file(folder() / ".zshrc",
                     common + R"(unsetopt list_ambiguous; fpath+=("$FILES"); autoload -U compinit; compinit -uD)");
    os::replace_file(folder() / "typed", "");
    std::vector<std::string> shell{"HOME=" + folder().native(),
                                   "ZDOTDIR=" + folder().native(),
                                   "INPUTRC=/dev/null",
                                   std::string("FILES=") + PERDIX_CHECKOUT + "/completions",
                                   "PROGRAM=" + program("perdix").native(),
                                   GetParam()};
    if (GetParam() == "zsh") shell.emplace_back("--no-globalrcs");
    shell.insert(shell.begin(), "HISTFILE=/dev/null");
    start_pane("shell", 120, 40, shell);
    screen_with("shell", "ready>");
  }

  void type(const std::string& keys) const { tmux({"send-keys", "-t", "shell", "-l", "--", keys}); }

  /// The arguments that the command gets.
  std::string entered(const std::string& keys) {
    type("perdix " + keys + "\r");
    std::string lines;
    EXPECT_TRUE(eventually([&] {
      lines = os::read_file(folder() / "typed");
      return std::ranges::count(lines, '\n') > entered_;
    })) << screen("shell");
    return split_lines(lines).at(entered_++);
  }

 private:
  int entered_ = 0;
};

TEST_P(Completion, CompletesCommandsFlagsAndValuesAndStartsNoDaemon) {
  EXPECT_EQ(entered("ta\t--lev\twa\t--pl\tnone\t"), "<tail><--level><warning><--plain><none>");
  EXPECT_EQ(entered("cat --level=e\t--scr\t"), "<cat><--level=error><--scr>");
  EXPECT_EQ(entered("kill -s KI\t"), "<kill><-s><KILL>");
  EXPECT_EQ(entered("send x --key Esc\t"), "<send><x><--key><Escape>");
  EXPECT_EQ(entered("__comp\t"), "<__comp>");
  EXPECT_EQ(entered("run -d -n x -- sha512s\ttyp\t"), "<run><-d><-n><x><--><sha512sum><typed>");
  EXPECT_FALSE(std::filesystem::exists(instance_folder()));
  type("clear; perdix ls --\t");
  EXPECT_THAT(screen_with("shell", "--json"), Not(HasSubstr("perdix:")));
}

TEST_P(Completion, CompletesStreamNamesOfAnyKindWithOrWithoutADaemon) {
  const std::vector<std::string> names{"a b; $(touch x)", "it's", "q\"uo`te!x\\", "key=v:w@z", "日本/*", "-x"};
  for (const std::string& name : names) output_of({"pipe", "--", name});
  EXPECT_EQ(entered("cat a\ti\tq\tk\t日\t-- -\t"),
            "<cat><a b; $(touch x)><it's><q\"uo`te!x\\><key=v:w@z><日本/*><--><-x>");
  output_of({"stop"});
  EXPECT_EQ(entered("cat a\\ b\tkey=v:\t"), "<cat><a b; $(touch x)><key=v:w@z>");
  EXPECT_EQ(entered("cat 'i\t"), "<cat><it's>");
  EXPECT_EQ(entered("cat 'a b\t"), "<cat><a b; $(touch x)>");
  EXPECT_EQ(entered("cat \"a b\t"), "<cat><a b; $(touch x)>");
  EXPECT_EQ(entered("cat \"q\t"), "<cat><q\"uo`te!x\\>");
  EXPECT_EQ(entered("grep --host t\ti\t i\t"), "<grep><--host><test-host><i><it's>");
  EXPECT_EQ(entered("ls --host '*' test-host/i\t"), "<ls><--host><*><test-host/it's>");
  EXPECT_EQ(perdix({"status"}).status, 1);
  EXPECT_FALSE(std::filesystem::exists(folder() / "x"));
}

INSTANTIATE_TEST_SUITE_P(Shells, Completion, testing::Values("bash", "zsh"),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace perdix::test
