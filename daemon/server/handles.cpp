#include "daemon/server/handles.hpp"

#include <string>

namespace perdix::daemon {
namespace {

void check(int status) {
  if (status < 0) throw Error(std::string("libuv failed: ") + uv_strerror(status));
}

}  // namespace

Loop::Loop() { check(uv_loop_init(&loop_)); }

Loop::~Loop() {
  while (uv_loop_close(&loop_) == UV_EBUSY) uv_run(&loop_, UV_RUN_NOWAIT);
}

Handle::Handle(Callback callback) : state_(new State{.callback = std::move(callback)}) {
  state_->uv.handle.data = state_;
}

Handle::~Handle() {
  if (initialised_) {
    uv_close(&state_->uv.handle, [](uv_handle_t* handle) { delete static_cast<State*>(handle->data); });
  } else {
    delete state_;
  }
}

void Handle::adopt(int status) {
  check(status);
  initialised_ = true;
}

void Handle::call(void* handle) { static_cast<State*>(static_cast<uv_handle_t*>(handle)->data)->callback(); }

Poll::Poll(Loop& loop, int fd, Callback callback) : Handle(std::move(callback)) {
  adopt(uv_poll_init(loop.get(), &uv().poll, fd));
}

void Poll::watch(bool readable, bool writable) {
  const int events = (readable ? UV_READABLE : 0) | (writable ? UV_WRITABLE : 0);
  // libuv stops a handle by itself when its descriptor fails.
  if (events == std::exchange(events_, events) && uv_is_active(&uv().handle) != 0) return;
  check(uv_poll_start(&uv().poll, events, [](uv_poll_t* handle, int /*status*/, int /*events*/) { call(handle); }));
}

Timer::Timer(Loop& loop, Callback callback) : Handle(std::move(callback)) {
  adopt(uv_timer_init(loop.get(), &uv().timer));
}

void Timer::start(std::chrono::milliseconds delay) {
  uv_timer_start(&uv().timer, [](uv_timer_t* handle) { call(handle); }, delay.count(), 0);
}

Signal::Signal(Loop& loop, int signal, Callback callback) : Handle(std::move(callback)) {
  adopt(uv_signal_init(loop.get(), &uv().signal));
  check(uv_signal_start(&uv().signal, [](uv_signal_t* handle, int /*signal*/) { call(handle); }, signal));
}

FileWatch::FileWatch(Loop& loop, const os::Path& path, Callback callback) : Handle(std::move(callback)) {
  adopt(uv_fs_event_init(loop.get(), &uv().fs_event));
  const auto on_event = [](uv_fs_event_t* handle, const char* /*name*/, int /*events*/, int /*status*/) {
    call(handle);
  };
  uv_fs_event_start(&uv().fs_event, on_event, path.c_str(), 0);
}

Mailbox::Mailbox(Loop& loop, Callback on_wake)
    : Handle([this, on_wake = std::move(on_wake)] {
        std::unique_lock held(mutex_);
        const std::vector<Callback> posted = std::exchange(posted_, {});
        held.unlock();
        on_wake();
        for (const Callback& work : posted) work();
      }) {
  adopt(uv_async_init(loop.get(), &uv().async, [](uv_async_t* handle) { call(handle); }));
}

void Mailbox::post(Callback work) {
  {
    const std::scoped_lock held(mutex_);
    posted_.push_back(std::move(work));
  }
  wake();
}

}  // namespace perdix::daemon
