#include "child.hpp"

#include <sys/wait.h>

#include <csignal>

#include "waiting.hpp"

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

}  // namespace perdix::bench
