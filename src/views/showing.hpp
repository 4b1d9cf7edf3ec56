#pragma once

#include <perdix/error.hpp>

#include <string>

#include "os/fd.hpp"
#include "streams/stream.hpp"

namespace perdix::views {

class ShowsItself : public Error {
 public:
  using Error::Error;
};

/// Tells other viewers, for as long as it lasts, that this process's terminal shows a job. A job whose screen led back
/// to its own terminal would pass each key round for ever.
///
/// It goes by sessions, since a holder leads that of its job's terminal. `PERDIX_STREAM` proves nothing: whatever the
/// job starts inherits it, such as a tmux server.
class Showing {
 public:
  /// Throws ShowsItself if this terminal is the job's, or is shown by it through any number of viewers.
  Showing(streams::Key job, const std::string& title);

 private:
  os::Fd locks_;
};

}  // namespace perdix::views
