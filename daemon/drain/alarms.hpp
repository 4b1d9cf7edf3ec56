#pragma once

#include <map>

#include "history/log_writer.hpp"
#include "records/decoder.hpp"

namespace perdix::daemon {

using detail::u32;
using detail::u64;

/// Raises a stream's attention flag when it stores a number that is not finite. A run that has gone bad has one in
/// every step, so a flag that is up is left as it is, and keeps what the first of them said.
class Alarms {
 public:
  /// Both must outlast it.
  Alarms(const history::Store& store, history::LogWriter& log) : store_(store), log_(log) {}

  static bool wants(const records::Frame& frame) {
    return frame.header().level == Level::error && frame.kind().alarm != nullptr;
  }
  /// After the frame has been added to the log.
  void take(const records::Frame& frame, u64 time);
  void end(u32 stream) { latest_.erase(stream); }

 private:
  static constexpr std::size_t kMaxUnfinishedBytes = std::size_t{4} << 20;

  void raise(u32 stream, const format::Alarm& alarm, u64 time);

  const history::Store& store_;
  history::LogWriter& log_;
  records::Decoder decoder_{kMaxUnfinishedBytes};
  std::map<u32, streams::Checkpoint> latest_;  // By stream. The store learns of one only when its batch is written.
};

}  // namespace perdix::daemon
