#include "views/views.hpp"

#include <condition_variable>
#include <mutex>
#include <thread>

#include "os/process.hpp"
#include "views/interleaver.hpp"

namespace perdix::views {
namespace {

constexpr std::size_t kMaxInboxBytes = std::size_t{256} << 10;

/// Once there are kernel streams the pump only hands its bytes over, so that it reads, and dates, the next in time.
class KernelOutput final : public job::SharedOutput {
 public:
  KernelOutput(streams::KernelJob job, std::uint64_t since, int to, int changed_event)
      : job_(std::move(job)),
        changed_event_(changed_event),
        follower_(job_, since),
        interleaver_(follower_, {writer_to(to), writer_to(to), output::complain},
                     records::RenderPool::fitting_threads()),
        thread_(os::background_thread("perdix-kernels", [this] { run(); })) {}

  ~KernelOutput() override {
    close("");
    thread_.join();
  }

  void write(std::string_view bytes, std::uint64_t time) override {
    hands_over_ = hands_over_ || job_.may_have_streams();
    if (hands_over_) {
      std::unique_lock held(mutex_);
      emptied_.wait(held, [this] { return inbox_bytes_ < kMaxInboxBytes || is_closed_; });
      if (is_closed_) return;
      inbox_.emplace_back(bytes, time);
      inbox_bytes_ += bytes.size();
    } else {
      use_interleaver([&] {
        interleaver_.add(bytes, time);
        hands_over_ = follower_.may_have_streams();
      });
    }
    if (hands_over_) os::raise_event(work_.get());
  }

  int closed_event() const override { return closed_.get(); }

  void settle() override {
    const std::scoped_lock held(mutex_);
    wants_settling_ = true;
    is_settled_ = false;
    os::raise_event(work_.get());
  }

  bool is_settled() const override {
    const std::scoped_lock held(mutex_);
    return is_settled_ || is_closed_;
  }

  std::string failure() const override {
    const std::scoped_lock held(mutex_);
    return failure_;
  }

 private:
  static output::Output::Sink writer_to(int fd) {
    return [fd](std::string_view bytes) {
      if (fd >= 0) os::write_all(fd, bytes, "standard output");
    };
  }

  void close(const std::string& failure) {
    const std::scoped_lock held(mutex_);
    if (!std::exchange(is_closed_, true)) failure_ = failure;
    emptied_.notify_all();
    for (const int event : {closed_.get(), work_.get(), changed_event_}) os::raise_event(event);
  }

  bool is_closed() const {
    const std::scoped_lock held(mutex_);
    return is_closed_;
  }

  template <class Work>
  void use_interleaver(const Work& work) {
    const std::scoped_lock held(writing_);
    try {
      if (!is_closed()) work();
    } catch (const os::SystemError& error) {
      close(error.code() == EPIPE ? "" : error.what());
    } catch (const std::exception& error) {
      close(error.what());
    }
  }

  void take_inbox() {
    std::unique_lock held(mutex_);
    const auto inbox = std::exchange(inbox_, {});
    const bool wants_settling = std::exchange(wants_settling_, false);
    inbox_bytes_ = 0;
    held.unlock();
    emptied_.notify_all();
    for (const auto& [bytes, time] : inbox) interleaver_.add(bytes, time);
    if (wants_settling) interleaver_.settle();
  }

  void report_settling() {
    const std::scoped_lock held(mutex_);
    if (wants_settling_ || !interleaver_.is_settled()) return;
    if (!std::exchange(is_settled_, true)) os::raise_event(changed_event_);
  }

  void run() {
    while (!is_closed()) {
      std::array<pollfd, 3> events{{{work_.get(), POLLIN, 0}}};
      os::Timeout timeout;
      bool is_idle = false;
      use_interleaver([&] {
        os::clear_event(work_.get());
        if (!interleaver_.is_full()) take_inbox();
        is_idle = !interleaver_.step();
        report_settling();
        std::ranges::copy(interleaver_.waiting(), &events[1]);
        timeout = interleaver_.timeout();
      });
      if (is_idle && !is_closed()) os::wait_for_any(events, timeout);
    }
  }

  const streams::KernelJob job_;
  int changed_event_;
  os::Fd work_ = os::make_event();
  os::Fd closed_ = os::make_event();
  bool hands_over_ = false;  // The pump's own.

  std::mutex writing_;  // For the next two. It is taken before `mutex_`.
  KernelFollower follower_;
  Interleaver interleaver_;

  mutable std::mutex mutex_;  // For all that follows.
  std::condition_variable emptied_;
  std::vector<std::pair<std::string, std::uint64_t>> inbox_;
  std::size_t inbox_bytes_ = 0;
  bool wants_settling_ = false;
  bool is_settled_ = true;
  bool is_closed_ = false;
  std::string failure_;

  std::thread thread_;
};

}  // namespace

job::ShareOutput output_with_kernels(std::uint64_t since) {
  return [since](streams::KernelJob job, int to, int changed_event) {
    return std::make_unique<KernelOutput>(std::move(job), since, to, changed_event);
  };
}

}  // namespace perdix::views
