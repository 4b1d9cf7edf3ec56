#include "remover.hpp"

#include "log.hpp"
#include "os/process.hpp"

namespace perdix::daemon {

Remover::Remover(history::Store& store, Drain& drain) : store_(store), drain_(drain) {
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

std::string Remover::attempt(const std::function<void(history::Removal&)>& work) {
  const std::scoped_lock alone(store_.compression_queue().rewriting());
  history::Removal removal(store_, [this](const std::function<void()>& step) { drain_.call(step); });
  try {
    work(removal);
    return {};
  } catch (const std::exception& error) {
    log::error(std::string(error.what()) + "; a removal is not complete");
    return std::string("the removal is not complete: ") + error.what();
  }
}

void Remover::run() {
  attempt([](history::Removal& removal) { removal.resume(); });
  for (std::unique_lock held(mutex_);; held.lock()) {
    changed_.wait(held, [this] { return stopping_ || !requests_.empty(); });
    if (requests_.empty()) return;
    Request request = std::move(requests_.front());
    requests_.pop_front();
    held.unlock();
    const auto end_if_live = [this](streams::Key key) {
      if (!store_.find(key)->ending) drain_.importer().abandon(key);
    };
    request.then(attempt([&](history::Removal& removal) { removal.remove(std::move(request.keys), end_if_live); }));
  }
}

}  // namespace perdix::daemon
