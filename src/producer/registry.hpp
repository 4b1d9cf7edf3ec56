// What a process keeps for as long as it runs, because a Writer may outlive its producer.
#pragma once

#include <memory>
#include <vector>

namespace perdix {

namespace detail {
class ProducerCore;
}

namespace producer {

/// Keeps the core for ever, and has a forked child let go of it.
detail::ProducerCore& keep(std::unique_ptr<detail::ProducerCore> core);

std::vector<detail::ProducerCore*> all_cores();

/// While this lasts, forked children close the descriptor, which would make this process seem alive after its death.
class Uninherited {
 public:
  explicit Uninherited(int fd);
  Uninherited(const Uninherited&) = delete;
  Uninherited& operator=(const Uninherited&) = delete;
  ~Uninherited();

 private:
  int fd_;
};

/// An eventfd that is never closed, so that a late writer cannot raise whatever took its number. It is lent again
/// once it has been returned: a wake-up for nothing does no harm.
class LentEvent {
 public:
  LentEvent();
  LentEvent(const LentEvent&) = delete;
  LentEvent& operator=(const LentEvent&) = delete;
  ~LentEvent() { give_back(); }

  int get() const { return fd_; }
  void give_back();

 private:
  int fd_;
  bool returned_ = false;
};

}  // namespace producer
}  // namespace perdix
