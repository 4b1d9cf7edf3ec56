#pragma once

#include <deque>
#include <map>
#include <vector>

#include "client/host.hpp"
#include "history/mirror.hpp"
#include "protocol/instance.hpp"
#include "protocol/messages.hpp"

namespace perdix::client {

/// The histories on a shared disk of the hosts that some patterns choose. Nothing tells of another host's writes, so
/// followers poll. All the readers of one process share that work, in one thread.
class Folders {
 public:
  using Time = os::Clock::time_point;

  class Listener {
   public:
    Listener() = default;
    Listener(const Listener&) = delete;
    Listener& operator=(const Listener&) = delete;
    virtual ~Listener() = default;

    virtual void join(const Host& host) = 0;
    /// Also with no changes, when the host's pulse has one.
    virtual void notice(const Host& host, const history::Store::Changes& changes) = 0;
  };

  /// Throws if a pattern matches no host, except with Follow::forever.
  Folders(Patterns patterns, protocol::Follow follow);

  protocol::Follow follow() const { return follow_; }
  /// Those that appear later are added at the end.
  const std::deque<Host>& hosts() const { return hosts_; }
  /// Whether streams are called HOST/NAME.
  bool shows_hosts() const { return patterns_.size() > 1 || !globs_.empty(); }
  /// The patterns that match none.
  Patterns unmatched() const;

  void subscribe(Listener& listener) { listeners_.push_back(&listener); }
  void unsubscribe(Listener& listener) { std::erase(listeners_, &listener); }

  /// Looks where that is due.
  void poll();
  /// Looks everywhere.
  void refresh();
  Time due() const { return due_; }
  /// Whether the last look has left something unread that it found.
  bool is_behind() const { return is_behind_; }

 private:
  struct Followed {
    std::shared_ptr<history::Mirror> mirror;
    Time listen_at;
  };

  bool matches(const std::string& pattern, const std::string& name) const;
  void add_hosts(const std::vector<std::string>& known, Time now);
  void look_for_hosts(Time now, bool is_thorough);
  /// False if there was nothing new.
  bool look_at(Host& host, Followed& followed, Time now);
  void look(bool is_thorough);

  protocol::Instance instance_ = protocol::Instance::from_environment();
  Patterns patterns_;
  Patterns globs_;  // Among those.
  protocol::Follow follow_;
  std::deque<Host> hosts_;
  std::vector<Followed> followed_;  // For each host, unless nothing is followed.
  std::vector<Listener*> listeners_;
  history::FolderWatch folder_{instance_.hosts_folder()};
  std::map<os::Path, history::FolderWatch> bare_folders_;  // Those in it that have no history yet.
  Time hosts_due_;
  Time due_;
  bool is_behind_ = false;
};

/// The hosts that have a history, in natural order.
std::vector<std::string> known_hosts(const protocol::Instance& instance);

}  // namespace perdix::client
