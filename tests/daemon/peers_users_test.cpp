// Other users.
#include <fcntl.h>
#include <grp.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/peers.hpp"
#include "os/socket.hpp"

namespace perdix::test {
namespace {

using testing::HasSubstr;

constexpr uid_t kNobody = 65534;

std::vector<os::Path> all_below(const os::Path& folder) {
  std::vector<os::Path> paths{folder};
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) paths.push_back(entry);
  return paths;
}

class Privacy : public Sandbox {
 protected:
  os::Path root() const { return instance_folder().parent_path(); }

  /// So that there is a file of every kind.
  static void fill_instance() {
    output_of({"pipe", "ended"}, "secret");
    output_of({"run", "-d", "-n", "job", "--", "cat"});
  }
};

TEST_F(Privacy, EverythingIsPrivateWhateverTheUmask) {
  const mode_t usual = umask(0);
  fill_instance();
  umask(usual);
  const std::vector<os::Path> paths = all_below(root());
  EXPECT_GT(paths.size(), 10);
  for (const os::Path& path : paths) {
    struct stat status{};
    if (stat(path.c_str(), &status) == 0) {
      EXPECT_EQ(status.st_mode & (S_IRWXG | S_IRWXO), 0) << path;
    }
  }
}

class AnotherUser : public Privacy {
 protected:
  void SetUp() override {
    if (geteuid() != 0 || as_nobody([] { return 0; }) != 0) GTEST_SKIP() << "needs root, to become another user";
    chmod(folder().c_str(), 0755);
  }

  /// What `attempt` returns in a child that is another user, or the number of the error that it throws.
  static int as_nobody(const std::function<int()>& attempt) {
    const pid_t child = fork();
    if (child != 0) return os::wait_for_exit(child).value();
    if (setgroups(0, nullptr) != 0 || setgid(kNobody) != 0 || setuid(kNobody) != 0) _exit(200);
    try {
      _exit(attempt());
    } catch (const os::SystemError& error) {
      _exit(error.code());
    } catch (...) {
      _exit(201);
    }
  }

  void expect_shut_out(const std::vector<os::Path>& paths) const {
    for (const os::Path& path : paths) {
      if (std::filesystem::is_socket(path)) {
        EXPECT_EQ(as_nobody([&] { return os::connect_to(path) ? 0 : 1; }), EACCES) << path;
      } else if (std::filesystem::is_regular_file(path) && path.extension() != ".new") {
        EXPECT_EQ(as_nobody([&] { return os::open_file(path, O_RDONLY) ? 0 : 1; }), EACCES) << path;
      }
    }
  }

  /// Runs a command while another user listens in the place of `socket`.
  Outcome with_impostor_at(const os::Path& socket, const std::vector<std::string>& arguments) const {
    const os::Path aside = folder() / "aside";
    const os::Fd listener = os::listen_at(aside);
    // Whoever last called `listen` is the one that clients see.
    EXPECT_EQ(as_nobody([&] { return listen(listener.get(), 1); }), 0);
    EXPECT_EQ(renameat2(AT_FDCWD, aside.c_str(), AT_FDCWD, socket.c_str(), RENAME_EXCHANGE), 0);
    Outcome outcome = perdix(arguments);
    std::filesystem::rename(aside, socket);
    return outcome;
  }

  void expect_refusal_of(const os::Path& path) const {
    const Outcome outcome = perdix({"pipe", "s"}, "secret");
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr(path.native() + " belongs to another user"));
    EXPECT_THAT(Process({program("perdixd")}).finish().err, HasSubstr(path.native() + " belongs to another user"));
  }
};

TEST_F(AnotherUser, CannotConnectOrReadHistoryEvenThroughOpenFolders) {
  fill_instance();
  const std::vector<os::Path> paths = all_below(root());
  expect_shut_out(paths);
  const auto set_folders = [&](mode_t mode) {
    for (const os::Path& path : paths) {
      if (std::filesystem::is_directory(path)) chmod(path.c_str(), mode);
    }
  };
  set_folders(0755);
  expect_shut_out(paths);

  int sockets = 0;
  for (const os::Path& path : paths) {
    if (!std::filesystem::is_socket(path)) continue;
    ++sockets;
    chmod(path.c_str(), 0777);
    const auto is_hung_up_on = [&] {
      protocol::Channel channel(os::connect_to(path).value());
      send_bytes(channel, enveloped(1, ""));  // This user would be told what is wrong with it.
      return last_words(channel).empty() ? 0 : 1;
    };
    EXPECT_EQ(as_nobody(is_hung_up_on), 0) << path;
  }
  set_folders(0700);
  EXPECT_EQ(sockets, 2);
  EXPECT_THAT(os::read_file(instance_folder() / "perdixd.log"), HasSubstr("it is another user"));
  EXPECT_THAT(status().at("metrics/perdix_refused_peers_total"), testing::ContainsRegex("\"user\":[1-9]"));
  EXPECT_EQ(listing("job").at("state"), "live");
}

TEST_F(AnotherUser, IsNotTakenForTheDaemon) {
  os::make_private_directory(runtime_folder());
  os::replace_file(runtime_folder() / "socket", {});
  EXPECT_THAT(with_impostor_at(runtime_folder() / "socket", {"pipe", "s"}).err, HasSubstr("another user listens"));
}

TEST_F(AnotherUser, IsNotTakenForAJob) {
  fill_instance();
  const std::vector<os::Path> paths = all_below(runtime_folder() / "producers");
  const auto socket = std::ranges::find(paths, ".job", &os::Path::extension);
  ASSERT_NE(socket, paths.end());
  EXPECT_THAT(with_impostor_at(*socket, {"send", "job", "secret"}).err, HasSubstr("another user listens"));
}

TEST_F(AnotherUser, TheirFolderIsRefusedByName) {
  output_of({"ls"});
  output_of({"stop"});
  for (const os::Path& path : {root(), instance_folder(), instance_folder() / "history"}) {
    ASSERT_EQ(chown(path.c_str(), kNobody, kNobody), 0);
    expect_refusal_of(path);
    ASSERT_EQ(chown(path.c_str(), 0, 0), 0);
  }
}

TEST_F(AnotherUser, TheirLinkIsRefusedByNameAndNotFollowed) {
  const os::Path target = folder() / "target";
  os::make_private_directory(target);
  for (const os::Path& link : {root(), instance_folder()}) {
    std::filesystem::create_directories(link.parent_path());
    std::filesystem::create_directory_symlink(target, link);
    ASSERT_EQ(lchown(link.c_str(), kNobody, kNobody), 0);
    expect_refusal_of(link);
    std::filesystem::remove(link);
  }
  EXPECT_TRUE(std::filesystem::is_empty(target));
}

}  // namespace
}  // namespace perdix::test
