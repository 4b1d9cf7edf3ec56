#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "daemon/drain/drain.hpp"
#include "history/removal.hpp"

namespace perdix::daemon {

/// The thread that carries out `perdix rm`, so that the drain does only short steps of it.
class Remover {
 public:
  /// It is given what went wrong, or nothing.
  using Then = std::function<void(const std::string&)>;

  /// Starts with what the last daemon left undone.
  Remover(history::Store& store, Drain& drain);
  /// Finishes what it has been given.
  ~Remover();

  /// Live streams among them are another host's, and are ended first.
  void remove(std::vector<streams::Key> keys, Then then);

 private:
  struct Request {
    std::vector<streams::Key> keys;
    Then then;
  };

  void run();
  std::string attempt(const std::function<void()>& work);

  history::Store& store_;
  Drain& drain_;
  history::Removal removal_;
  bool is_unfinished_ = false;  // The disk has refused a step.
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Request> requests_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace perdix::daemon
