#include "daemon/drain/remover.hpp"

#include "daemon/common/log.hpp"
#include "os/process.hpp"

namespace perdix::daemon {
namespace {

constexpr std::chrono::seconds kRetryInterval{1};

}  // namespace

Remover::Remover(history::Store& store, Drain& drain)
    : store_(store), drain_(drain), removal_(store, [&drain](const std::function<void()>& step) { drain.call(step); }) {
  thread_ = os::background_thread("remover", [this] { run(); });
}

Remover::~Remover() {
  {
    const std::scoped_lock held(mutex_);
    stopping_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void Remover::remove(std::vector<streams::Key> keys, Then then) {
  const std::scoped_lock held(mutex_);
  requests_.push_back({std::move(keys), std::move(then)});
  changed_.notify_one();
}

std::string Remover::attempt(const std::function<void()>& work) {
  const std::scoped_lock alone(store_.compression_queue().rewriting());
  try {
    work();
    is_unfinished_ = false;
    return {};
  } catch (const std::exception& error) {
    if (!std::exchange(is_unfinished_, true)) log::error(std::string(error.what()) + "; a removal is not complete");
    return std::string("the removal is not complete: ") + error.what() + "; perdixd goes on trying";
  }
}

void Remover::run() {
  const auto resume = [this] { removal_.resume(); };
  const auto is_called = [this] { return stopping_ || !requests_.empty(); };
  attempt(resume);
  for (std::unique_lock held(mutex_);; held.lock()) {
    if (is_unfinished_ && !changed_.wait_for(held, kRetryInterval, is_called)) {
      held.unlock();
      attempt(resume);
      continue;
    }
    changed_.wait(held, is_called);
    if (requests_.empty()) return;
    Request request = std::move(requests_.front());
    requests_.pop_front();
    held.unlock();
    const auto end_if_live = [this](streams::Key key) {
      if (store_.find(key)->ending() == nullptr) drain_.importer().abandon(key);
    };
    request.then(attempt([&] { removal_.remove(std::move(request.keys), end_if_live); }));
  }
}

}  // namespace perdix::daemon
