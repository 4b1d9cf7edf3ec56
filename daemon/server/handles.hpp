// libuv's handles as owners. Each may be destroyed from its own callback: memory is freed only once libuv has closed
// it.
#pragma once

#include <uv.h>

#include <chrono>
#include <functional>
#include <mutex>
#include <vector>

#include "os/files.hpp"

namespace perdix::daemon {

using Callback = std::function<void()>;

class Loop {
 public:
  Loop();
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  /// All handles have been destroyed by now.
  ~Loop();

  uv_loop_t* get() { return &loop_; }
  void run() { uv_run(&loop_, UV_RUN_DEFAULT); }
  void stop() { uv_stop(&loop_); }

 private:
  uv_loop_t loop_{};
};

class Handle {
 public:
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;

 protected:
  explicit Handle(Callback callback);
  ~Handle();

  uv_any_handle& uv() { return state_->uv; }
  /// Throws unless libuv's `status` from initialising the handle is good.
  void adopt(int status);
  static void call(void* handle);

 private:
  struct State {
    uv_any_handle uv{};
    Callback callback;
  };
  State* state_;
  bool initialised_ = false;
};

/// Calls back when a descriptor is ready, has hung up or has failed. Destroy it before closing the descriptor.
class Poll : Handle {
 public:
  Poll(Loop& loop, int fd, Callback callback);
  void watch(bool readable, bool writable);

 private:
  int events_ = 0;
};

class Timer : Handle {
 public:
  Timer(Loop& loop, Callback callback);
  /// Once.
  void start(std::chrono::milliseconds delay);
  void stop() { uv_timer_stop(&uv().timer); }
};

class Signal : Handle {
 public:
  Signal(Loop& loop, int signal, Callback callback);
};

/// Calls back when something happens to a file. Where the system has no watch to spare, it never does.
class FileWatch : Handle {
 public:
  FileWatch(Loop& loop, const os::Path& path, Callback callback);
};

/// Lets other threads have work done on the loop.
class Mailbox : Handle {
 public:
  /// `on_wake` runs after each `wake` and before posted work, though once for several that come together.
  Mailbox(Loop& loop, Callback on_wake);
  void wake() { uv_async_send(&uv().async); }
  void post(Callback work);

 private:
  std::mutex mutex_;
  std::vector<Callback> posted_;
};

}  // namespace perdix::daemon
