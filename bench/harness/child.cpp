#include "bench/harness/child.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "bench/harness/waiting.hpp"

namespace perdix::bench {

Child::~Child() {
  if (status_) return;
  kill(process_, SIGKILL);
  os::wait_for_exit(process_);
}

bool Child::has_ended() {
  if (int status = 0; !status_ && waitpid(process_, &status, WNOHANG) == process_) status_ = status;
  return status_.has_value();
}

void Child::await_success() {
  nap_until((name_ + " to end").c_str(), [&] { return has_ended(); });
  const int status = *status_;
  if (WIFSIGNALED(status)) throw Error(name_ + " was ended by signal " + std::to_string(WTERMSIG(status)));
  if (WEXITSTATUS(status) != 0) throw Error(name_ + " exited with status " + std::to_string(WEXITSTATUS(status)));
}

void end_descendants() {
  do {
    for (const pid_t process : os::descendants_of(getpid())) kill(process, SIGKILL);
    os::retry([] { return waitpid(-1, nullptr, 0); });
    while (waitpid(-1, nullptr, WNOHANG) > 0) {
    }
  } while (os::retry([] { return waitpid(-1, nullptr, WNOHANG); }) >= 0);
}

}  // namespace perdix::bench
