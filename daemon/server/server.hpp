#pragma once

#include <map>
#include <optional>
#include <set>

#include "daemon/drain/drain.hpp"
#include "daemon/drain/remover.hpp"
#include "daemon/notify/notifier.hpp"
#include "daemon/server/handles.hpp"
#include "daemon/server/metrics.hpp"
#include "daemon/server/session.hpp"

namespace perdix::daemon {

/// The libuv side of the daemon: it accepts connections, and passes the drain's news on to whoever follows.
class Server {
 public:
  /// Listens on return. The caller holds the instance's locks.
  Server(const protocol::Instance& instance, Claim& claim, history::Store& store, Notifier& notifier);
  ~Server();

  /// The profiler that waits for this daemon is not kept waiting: it stops once no peer is left that is profiled too.
  void stay_for_profiled_peers_only();
  /// Until a signal or a request stops it.
  void run() { loop_.run(); }

  // For sessions.
  Loop& loop() { return loop_; }
  Drain& drain() { return *drain_; }
  feed::FollowerIndex& followers() { return followers_; }
  const history::Store& store() const { return store_; }
  /// Wraps `work` so that the drain can call it: it then runs on the loop, in the session, if that still exists.
  Callback later(u64 session, Callback work);
  /// Runs `change` on the drain's thread, between batches, and ends the session with Done or with what it threw.
  void change_store(u64 session, std::function<void(history::Store&)> change);
  /// Ends the session likewise, once the streams are off the disk.
  void remove(u64 session, std::vector<streams::Key> keys);
  /// Throws if the parcel is malformed. Otherwise the drain stores it, and the session is told.
  void import(u64 session, std::string_view parcel);
  void forget(u64 session);
  /// Throws if another session has that producer, or as `check_room_to_stay` does.
  void admit_producer(u64 session, u64 producer);
  /// Throws if it is not connected.
  void ask_to_restore_files(u64 producer);
  /// Throws a shortage if one more producer or follower would take descriptors that the others need.
  void check_room_to_stay() const;
  /// For a moment. Peers who connect meanwhile wait.
  void pause_accepting(const std::exception& cause);
  std::size_t unparsed_bytes() const;
  void note_refusal(Refusal kind, const std::string& who, const std::string& reason);
  protocol::Status status() const;
  /// Throws while producers live, unless forced.
  void stop_on_request(bool force);

 private:
  /// The part of the status that counts producers and streams.
  protocol::Status census() const;
  void accept_peers();
  void notify_followers();
  void cut_off_producer(u64 producer, const std::string& reason);
  void stop(const std::string& why);

  const protocol::Instance& instance_;
  history::Store& store_;
  Notifier& notifier_;
  u64 started_;
  PeerFigures peers_;
  u64 last_id_ = 0;
  bool is_paused_ = false;
  std::optional<std::set<u64>> profiled_;  // Their sessions, if this daemon stays for those alone.

  feed::FollowerIndex followers_;
  Loop loop_;
  Mailbox mailbox_;
  std::optional<Drain> drain_;
  std::optional<Remover> remover_;
  std::map<u64, Session> sessions_;
  std::map<u64, u64> producers_;  // The session of each.
  os::Fd listener_;
  Poll listening_;
  Timer accept_again_;
  Timer leave_;
  FileWatch socket_watch_;
  Signal terminate_;
  Signal interrupt_;
  Signal hang_up_;
};

}  // namespace perdix::daemon
