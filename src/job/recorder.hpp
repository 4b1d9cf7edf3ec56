#pragma once

#include <optional>
#include <string>
#include <vector>

#include "job/listener.hpp"
#include "job/scanner.hpp"
#include "os/clock.hpp"
#include "producer/core.hpp"
#include "streams/kernel_stream.hpp"

namespace perdix::job {

/// What `perdix run` was asked for.
struct Order {
  std::vector<std::string> command;
  std::string name;
  bool is_named = false;            // By the user. Otherwise a name that is live gets a number added.
  std::optional<os::Path> preload;  // With --kernels.
};

/// For the job whose stream has this name and key.
streams::KernelJob kernel_job(const std::string& name, streams::Key key);

/// The name that was asked for is live.
class NameInUse : public Error {
 public:
  using Error::Error;
};

/// Why a stream ends when its recording is stopped before the job's output has closed.
inline constexpr const char* kCutShort =
    "its recording was stopped while processes that it left behind could still write";

/// A job's stream: its output, with checkpoints where they are due.
class Recorder {
 public:
  /// With this much, a holder's record fits one frame.
  static constexpr std::size_t kRecordBytes = (std::size_t{32} << 10) - detail::kLongestHeader;

  /// A job on pipes has no size. Returns once the stream exists. Throws NameInUse, or an Error if no daemon can be had.
  Recorder(const Order& order, std::optional<terminal::Size> size);
  ~Recorder();

  const std::string& name() const { return name_; }
  streams::Key key() const { return {producer_.id(), stream_.stream}; }
  /// The job's socket. It listens before the stream exists, so that whoever sees the stream can connect.
  const Listener& listener() const { return listener_; }
  Scanner& scanner() { return scanner_; }

  /// Whether a record of kRecordBytes, and a checkpoint, would be taken without waiting.
  bool has_room() const { return producer_.has_room(); }
  /// `bytes` may be empty, for the sake of a checkpoint.
  void record(std::string_view bytes);
  /// For a short echo that a viewer gets from the holder. The daemon's threads would take the cores that it needs on
  /// its way to the screen, so they are woken a millisecond later, by the `record` that is due after `timeout`.
  void record_echo(std::string_view bytes);
  os::Timeout timeout() const;

  /// Call it before the job's processes are killed. It is safe beside any other call.
  void announce_kill() { producer_.announce_kill(); }
  /// Frees the memory that only a flood needs.
  void rest();
  /// Makes the job's status known while the stream goes on.
  void note_exit(int status, bool killed);

  /// Waits for history. Returns why something is missing from there, if it is.
  std::optional<std::string> flush();
  /// The same, but ends the stream first.
  std::optional<std::string> finish(const streams::Ending& ending);

 private:
  void scan(std::string_view bytes);
  void wake_daemon();
  std::optional<std::string> loss(bool is_stored) const;

  detail::ProducerCore& producer_;
  Listener listener_;
  Scanner scanner_;
  detail::WriterState stream_;
  std::string name_;
  std::optional<os::Clock::time_point> wake_due_;
  bool has_dropped_ = false;
  bool was_killed_ = false;
};

}  // namespace perdix::job
