#include "daemon/server/server.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <numeric>
#include <utility>

#include "daemon/common/descriptors.hpp"
#include "daemon/common/log.hpp"
#include "daemon/server/profiling.hpp"
#include "history/sliced_lock.hpp"
#include "os/socket.hpp"

namespace perdix::daemon {

using namespace std::chrono_literals;

namespace {

constexpr auto kAcceptPause = 200ms;
constexpr auto kTimeForFirstPeer = 5s;
constexpr auto kTimeForNextPeer = 300ms;

}  // namespace

Server::Server(const protocol::Instance& instance, Claim& claim, history::Store& store, Notifier& notifier)
    : instance_(instance),
      store_(store),
      notifier_(notifier),
      started_(os::wall_time()),
      mailbox_(loop_, [this] { notify_followers(); }),
      listener_(instance.runtime().listen(instance.socket())),
      listening_(loop_, listener_.get(), [this] { accept_peers(); }),
      accept_again_(loop_,
                    [this] {
                      is_paused_ = false;
                      listening_.watch(true, false);
                    }),
      leave_(loop_, [this] { stop("the profiled program that started it has ended"); }),
      socket_watch_(loop_, instance.runtime().find(instance.socket()),
                    [this] {
                      // Nobody could reach this daemon any more, and it would keep another from starting.
                      if (!instance_.runtime().has(instance_.socket())) stop("its socket has been deleted");
                    }),
      terminate_(loop_, SIGTERM, [this] { stop("SIGTERM"); }),
      interrupt_(loop_, SIGINT, [this] { stop("SIGINT"); }),
      hang_up_(loop_, SIGHUP, [this] { stop("SIGHUP"); }) {
  const auto rejected = [this](u64 producer, const std::string& reason) {
    mailbox_.post([this, producer, reason] { cut_off_producer(producer, reason); });
  };
  drain_.emplace(store, instance, claim, Drain::Callbacks{[this] { mailbox_.wake(); }, rejected});
  remover_.emplace(store, *drain_);
  listening_.watch(true, false);
}

Server::~Server() {
  instance_.runtime().remove(instance_.socket());
  drain_->prepare_to_stop();
  // The rings are drained after their producers have been hung up on. No other daemon can take them over meanwhile,
  // since this one still holds the locks.
  sessions_.clear();
  remover_.reset();
  drain_.reset();
  notifier_.take(store_, store_.take_changes());
}

void Server::stay_for_profiled_peers_only() {
  profiled_.emplace();
  leave_.start(kTimeForFirstPeer);
}

void Server::stop(const std::string& why) {
  log::info("stopping: " + why);
  loop_.stop();
}

void Server::stop_on_request(bool force) {
  if (const u64 producers = census().producers; producers != 0 && !force) {
    throw Error(std::to_string(producers) + (producers == 1 ? " producer is" : " producers are") +
                " still live; 'perdix ls' shows the streams, and 'perdix stop --force' stops all the same");
  }
  try {
    instance_.runtime().create(instance_.stop_marker(), [](const os::Path& path) { os::replace_file(path, {}); });
  } catch (const Error& error) {
    log::warn(std::string(error.what()) + "; producers may start the daemon again");
  }
  stop("asked to");
}

void Server::accept_peers() {
  try {
    while (std::optional<os::Fd> socket = os::accept_from(listener_)) {
      if (!os::peer_is_this_user(*socket)) {
        note_refusal(Refusal::user, "a peer", "it is another user");
        continue;
      }
      ++last_id_;
      if (profiled_ && is_profiled(os::peer_process(socket->get()))) {
        profiled_->insert(last_id_);
        leave_.stop();
      }
      sessions_.try_emplace(last_id_, *this, last_id_, std::move(*socket));
    }
  } catch (const Error& error) {
    pause_accepting(error);  // The listener would stay readable, and the loop would spin.
  }
}

void Server::pause_accepting(const std::exception& cause) {
  is_shortage(cause) ? note_shortage(cause.what()) : log::warn(cause.what());
  ++peers_.accept_failures;
  if (std::exchange(is_paused_, true)) return;
  listening_.watch(false, false);
  accept_again_.start(kAcceptPause);
}

void Server::check_room_to_stay() const {
  const std::size_t most = max_lasting_peers();
  if (sessions_.size() <= most) return;
  const auto stays = [](const auto& entry) { return entry.second.stays(); };
  if (std::cmp_less(std::ranges::count_if(sessions_, stays), most)) return;
  throw os::SystemError("cannot serve more than " + std::to_string(most) + " producers and followers", EMFILE);
}

std::size_t Server::unparsed_bytes() const {
  std::size_t bytes = 0;
  for (const auto& [id, session] : sessions_) bytes += session.unparsed_bytes();
  return bytes;
}

void Server::notify_followers() {
  const history::Store::Changes changes = store_.take_changes();
  for (const auto& [id, share] : followers_.share_out(store_, changes)) {
    if (const auto session = sessions_.find(id); session != sessions_.end()) session->second.notice(share);
  }
  notifier_.take(store_, changes);
}

Callback Server::later(u64 session, Callback work) {
  return [this, session, work = std::move(work)] {
    mailbox_.post([this, session, work] {
      if (const auto found = sessions_.find(session); found != sessions_.end()) found->second.act(work);
    });
  };
}

void Server::change_store(u64 session, std::function<void(history::Store&)> change) {
  drain_->settle([this, session, change = std::move(change)] {
    protocol::Message answer = protocol::Done{};
    try {
      change(store_);
    } catch (const Error& error) {
      answer = protocol::Failure{error.what()};
    }
    later(session, [this, session, answer] { sessions_.at(session).finish_with(answer); })();
  });
}

void Server::remove(u64 session, std::vector<streams::Key> keys) {
  remover_->remove(std::move(keys), [this, session](const std::string& failure) {
    const auto answer = failure.empty() ? protocol::Message(protocol::Done{}) : protocol::Failure{failure};
    later(session, [this, session, answer] { sessions_.at(session).finish_with(answer); })();
  });
}

void Server::import(u64 session, std::string_view parcel) {
  drain_->import(std::make_shared<const Importer::Load>(parcel), [this, session](const std::string& failure) {
    later(session, [this, session, failure] { sessions_.at(session).end_import(failure); })();
  });
}

void Server::admit_producer(u64 session, u64 producer) {
  // A true producer connects again only after this side has hung up.
  if (producers_.contains(producer)) throw Error("a producer with that id is connected already");
  auto held = store_.lock();
  if (store_.logs().contains(producer) && store_.logs().at(producer).is_imported) {
    throw Error("a log from another host has that id");
  }
  held.unlock();
  check_room_to_stay();
  producers_[producer] = session;
}

void Server::ask_to_restore_files(u64 producer) {
  const auto found = producers_.find(producer);
  if (found == producers_.end()) throw Error("that producer is not connected");
  sessions_.at(found->second).hint(protocol::RestoreFiles{producer});
}

void Server::forget(u64 session) {
  if (const std::optional<u64> producer = sessions_.at(session).producer()) producers_.erase(*producer);
  sessions_.erase(session);
  if (profiled_ && profiled_->erase(session) != 0 && profiled_->empty()) leave_.start(kTimeForNextPeer);
}

void Server::cut_off_producer(u64 producer, const std::string& reason) {
  if (const auto found = producers_.find(producer); found != producers_.end()) {
    sessions_.at(found->second).cut_off(Refusal::ring, reason);
  } else {
    note_refusal(Refusal::ring, "a producer that has gone", reason);
  }
}

void Server::note_refusal(Refusal kind, const std::string& who, const std::string& reason) {
  ++peers_.refused.at(static_cast<std::size_t>(kind));
  log::warn("cut off " + who + ": " + reason);
}

protocol::Status Server::status() const {
  const history::Counters history = store_.counters();
  protocol::Status status = census();
  status.pid = getpid();
  status.version = PERDIX_VERSION;
  status.socket = instance_.runtime().find(instance_.socket());
  status.history = store_.root();
  status.started = started_;
  status.history_bytes = history.disk_bytes;
  status.failed_writes = drain_->failed_writes();
  status.refused_peers = std::reduce(peers_.refused.begin(), peers_.refused.end());

  PeerFigures peers = peers_;
  for (const auto& [id, session] : sessions_) {
    if (session.producer()) continue;
    const u64 lag = session.lag();
    ++status.clients;
    peers.lag_bytes += lag;
    peers.max_lag_bytes = std::max(peers.max_lag_bytes, lag);
  }
  --status.clients;  // The one that asks.
  status.metrics = metrics_of(status, history, *drain_, followers_, peers);
  return status;
}

protocol::Status Server::census() const {
  protocol::Status status;
  history::SlicedLock held(store_);
  held.walk(store_.logs(), [&](u64 /*producer*/, const history::Log& log) {
    if (log.deleted) return true;
    const history::Pin pin = log.pin;
    // A job's holder closes its log a moment after its one stream, and `perdix wait` does not wait for that.
    bool has_ended_job = false;
    held.walk(log.streams, [&](detail::u32 id, const history::StreamState& stream) {
      has_ended_job = has_ended_job || (stream.ending() != nullptr && stream.ending()->exit);
      if (log.mark(id).removed) return true;
      ++status.streams;
      if (stream.ending() == nullptr) ++status.live_streams;
      status.stored = status.stored + stream.end.before;
      status.dropped = status.dropped + stream.all_dropped();
      return true;
    });
    if (!log.finished && !log.is_imported && !has_ended_job) ++status.producers;
    return true;
  });
  return status;
}

}  // namespace perdix::daemon
