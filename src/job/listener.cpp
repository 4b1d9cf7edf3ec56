#include "job/listener.hpp"

#include <fcntl.h>
#include <unistd.h>

namespace perdix::job {

Listener::Listener(os::RuntimeFolder folder, os::Path path)
    : folder_(std::move(folder)), path_(std::move(path)), socket_(folder_.listen(path_)) {}

void Listener::restore() const {
  if (folder_.has(path_)) return;
  dup3(folder_.listen(path_).get(), socket_.get(), O_CLOEXEC);
  os::raise_event(restored_.get());
}

void Listener::remove_file() const { folder_.remove(path_); }

}  // namespace perdix::job
