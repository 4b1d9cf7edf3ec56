// A wrapper's second process. It is the job's parent and records it, and so can go on once the wrapper has returned.
// If either of the two dies before the job's status is known, the other kills the job.
#pragma once

#include <unistd.h>

#include <functional>
#include <optional>
#include <string>

#include "job/recorder.hpp"
#include "job/shared_output.hpp"
#include "os/fd.hpp"

namespace perdix::job {

/// From the supervisor to the wrapper. The other way go numbers of signals, as `int`s.
struct Notice {
  enum class Kind {
    ready,       // The stream exists. The job starts once the wrapper has answered with a 0.
    unrecorded,  // There can be no stream, so the wrapper is to become the job.
    started,     // `number` is the job's process id.
    ended,       // `number` is the status to exit with. The supervisor exits too.
    lingering,   // The same, but the supervisor stays for processes that the job has left behind.
  };

  Kind kind = Kind::ready;
  int number = 0;
  bool was_interrupted = false;
};

using Warn = std::function<void(const std::string&)>;

/// Call it in a new process, with all signals blocked.
[[noreturn]] void supervise(const Order& order, const ShareOutput& share, bool has_own_group, os::Fd from_wrapper,
                            os::Fd to_wrapper, const Warn& warn);

/// For both sides' pipes. A side that has gone takes nothing, and gives nothing.
template <class Message>
void write_message(const os::Fd& pipe, const Message& message) {
  os::retry([&] { return write(pipe.get(), &message, sizeof message); });
}

template <class Message>
std::optional<Message> read_message(const os::Fd& pipe) {
  Message message{};
  if (os::retry([&] { return read(pipe.get(), &message, sizeof message); }) <= 0) return std::nullopt;
  return message;
}

}  // namespace perdix::job
