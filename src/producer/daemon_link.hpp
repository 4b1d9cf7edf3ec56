#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <thread>
#include <vector>

#include "producer/local_printer.hpp"
#include "producer/registry.hpp"
#include "protocol/channel.hpp"
#include "protocol/instance.hpp"

namespace perdix::producer {

/// A producer's thread. It keeps the rings offered to a daemon, starting another whenever one dies, and does the
/// producer's maintenance. With nothing to do it never wakes.
class DaemonLink {
 public:
  /// What to do when no daemon can be had. Unless it is to print, the constructor throws.
  enum class Fallback { print, fail, retry };

  struct Setup {
    detail::u64 producer;
    int reader_event;  // Goes to whoever reads the rings.
    int link_event;    // Wakes this thread.
    Fallback fallback;
    /// Called at each wake-up. Returns how soon it wants to be called again.
    std::function<os::Timeout()> maintain;
    /// Called when nobody will read the rings any more.
    std::function<void()> on_failure;
    /// Called before each attempt to reconnect and when the daemon asks, once the lock file exists again.
    std::function<void()> restore_files;
  };

  enum class State { read, daemon_stopped, printed, failed };

  /// Waits up to `patience` for the daemon to take the host ring.
  DaemonLink(Setup setup, const ring::Pages& host_ring, std::chrono::nanoseconds patience);
  ~DaemonLink() { stop(); }

  /// Starts the thread, once `maintain` may be called.
  void start();
  void stop();

  /// Waits until the ring is on its way to the daemon, where there is one, so that it outlives a kill from then on.
  void offer(const ring::Pages& ring);
  /// The same for a stream's pipe, which each new daemon gets until it is withdrawn.
  void offer_pipe(detail::u32 stream, const os::Fd& pipe);
  void withdraw_pipe(detail::u32 stream);
  /// Gives up on a daemon that was stopped, for a producer that is closing.
  void give_up_waiting();

  State state() const { return state_; }
  /// Whether the constructor's patience ran out. Ask before `start`.
  bool has_timed_out() const { return channel_ && !accepted_; }
  std::string failure() const;
  /// A new connection, for a question. Nothing if no daemon runs.
  std::optional<protocol::Channel> ask() const;

 private:
  void hold_life_lock();
  void restore_files();
  void try_restoring_files();
  void run();
  os::Timeout step();
  os::Timeout reconnect();
  void greet(protocol::Channel channel);
  void serve_daemon();
  void hang_up();
  void fall_back(const std::string& cause);
  std::vector<const ring::Pages*> take_new_rings();
  void offer_new_pipes();

  Setup setup_;
  std::optional<protocol::Instance> instance_;
  os::Fd life_lock_;
  std::optional<Uninherited> uninherited_lock_;
  std::optional<protocol::Channel> channel_;
  std::optional<Uninherited> uninherited_socket_;
  std::optional<LocalPrinter> printer_;
  std::size_t offered_ = 0;
  int failed_attempts_ = 0;
  bool accepted_ = false;  // By any daemon so far.

  mutable std::mutex mutex_;
  std::vector<const ring::Pages*> rings_;
  std::size_t passed_on_ = 0;  // Of those.
  std::map<detail::u32, os::Fd> pipes_;
  std::set<detail::u32> unoffered_pipes_;
  std::condition_variable stepped_;
  std::string failure_;

  std::atomic<State> state_ = State::read;
  std::atomic<bool> has_given_up_ = false;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace perdix::producer
