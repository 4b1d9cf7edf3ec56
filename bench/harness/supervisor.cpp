#include "bench/harness/supervisor.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <string>

#include "bench/harness/child.hpp"
#include "os/clock.hpp"

namespace perdix::bench {
namespace {

// For a hang that no wait of the benchmark's own can see, such as one inside a driver.
constexpr std::chrono::minutes kLongestRun{45};
constexpr int kSignalStatus = 128;

class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::string name = std::filesystem::absolute(std::filesystem::temp_directory_path()) / "perdix-bench-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) os::fail("cannot create", name);
    path_ = name;
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const os::Path& path() const { return path_; }

 private:
  os::Path path_;
};

/// Leads a process group of its own, which holds all that it starts, and which it kills if the supervisor is killed.
void become_worker(const sigset_t& original_mask) {
  setpgid(0, 0);
  std::signal(SIGTTOU, SIG_IGN);  // The group is in the terminal's background.
  std::signal(SIGHUP, [](int /*signal*/) { kill(0, SIGKILL); });
  prctl(PR_SET_PDEATHSIG, SIGHUP);
  sigprocmask(SIG_SETMASK, &original_mask, nullptr);
}

/// The signal that came first: SIGCHLD only for the worker's end. The worker is not reaped, so its id stays its own.
int await_end(pid_t worker, const sigset_t& signals, siginfo_t& end) {
  alarm(std::chrono::seconds(kLongestRun).count());
  for (;;) {
    const int signal = os::retry([&] { return sigwaitinfo(&signals, nullptr); });
    if (signal != SIGCHLD) return signal;
    if (waitid(P_PID, worker, &end, WEXITED | WNOHANG | WNOWAIT) != 0 || end.si_pid == worker) return signal;
  }
}

}  // namespace

int supervise(const std::function<int(const os::Path& folder)>& work) {
  sigset_t signals;
  sigset_t original_mask;
  sigemptyset(&signals);
  for (const int signal : {SIGCHLD, SIGALRM, SIGINT, SIGQUIT, SIGTERM, SIGHUP}) sigaddset(&signals, signal);
  sigprocmask(SIG_BLOCK, &signals, &original_mask);
  std::signal(SIGCHLD, SIG_DFL);
  prctl(PR_SET_CHILD_SUBREAPER, 1);  // The worker's children can then be waited for here.

  const TemporaryFolder folder;
  const pid_t worker = fork();
  if (worker < 0) os::fail("cannot start a process");
  if (worker == 0) {
    become_worker(original_mask);
    std::exit(work(folder.path()));
  }
  setpgid(worker, worker);

  siginfo_t end{};
  const int signal = await_end(worker, signals, end);
  end_descendants();

  if (signal == SIGALRM) throw Error("gave up after " + std::to_string(kLongestRun.count()) + " minutes");
  if (signal != SIGCHLD) return kSignalStatus + signal;
  if (end.si_code == CLD_EXITED) return end.si_status;
  if (end.si_status == SIGPIPE) return kSignalStatus + SIGPIPE;
  throw Error(std::string("the measuring process died: ") + strsignal(end.si_status));
}

}  // namespace perdix::bench
