#include "job/listener.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "os/socket.hpp"

namespace perdix::job {

Listener::Listener(os::Path path) : path_(std::move(path)), socket_(os::listen_at(path_)) {}

void Listener::restore() const {
  if (access(path_.c_str(), F_OK) == 0) return;
  dup3(os::listen_at(path_).get(), socket_.get(), O_CLOEXEC);
  os::raise_event(restored_.get());
}

void Listener::remove_file() const { unlink(path_.c_str()); }

}  // namespace perdix::job
