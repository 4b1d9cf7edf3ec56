#include "daemon/server/session.hpp"

#include <algorithm>

#include "daemon/common/descriptors.hpp"
#include "daemon/common/log.hpp"
#include "daemon/server/server.hpp"
#include "streams/name.hpp"

namespace perdix::daemon {

using namespace std::chrono_literals;
using protocol::Message;

namespace {

constexpr auto kTimeToAsk = 10s;
// A client's share of memory is this, and one chunk.
constexpr std::size_t kQueueBytes = std::size_t{64} << 10;
constexpr int kQueuesPerTurn = 4;

/// With its own socket in that place, a producer would seem connected for ever.
bool is_eventfd(const os::Fd& descriptor) {
  std::error_code unknown;
  const os::Path kind = std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor.get()), unknown);
  return unknown || kind.native().ends_with("[eventfd]");
}

template <class... Kinds>
bool is_any_of(const Message& message) {
  return (std::holds_alternative<Kinds>(message) || ...);
}

}  // namespace

Session::Session(Server& server, u64 id, os::Fd socket)
    : server_(server),
      id_(id),
      channel_(std::move(socket)),
      poll_(server.loop(), channel_.fd(), [this] { act([this] { read_requests(); }); }),
      silence_(server.loop(), [this] { act([this] { check_silence(); }); }) {
  poll_.watch(true, false);
  silence_.start(kTimeToAsk);
}

Session::~Session() {
  if (producer_) server_.drain().detach(*producer_);
}

void Session::act(const Callback& work) {
  try {
    try {
      work();
      if (send()) return;
    } catch (const protocol::Disconnected&) {
      throw;
    } catch (const std::exception& error) {
      if (is_shortage(error)) {
        // A peer that is hung up on without a word takes the daemon for dead, and goes on with a new connection.
        server_.pause_accepting(error);
        throw;
      }
      finish_with(protocol::Failure{error.what()});
      if (send()) return;
    }
  } catch (const std::exception& error) {
    log::debug("connection " + std::to_string(id_) + " ends: " + error.what());
  }
  server_.forget(id_);
}

void Session::notice(const history::Store::Changes& changes) {
  if (feed_) act([&] { feed_->notice(changes); });
}

void Session::hint(const Message& message) {
  if (channel_.queued_bytes() == 0) act([&] { channel_.queue(message); });
}

void Session::cut_off(Refusal kind, const std::string& reason) {
  act([&] { refuse(kind, reason); });
}

void Session::refuse(Refusal kind, const std::string& reason) {
  server_.note_refusal(kind, producer_ ? "producer " + streams::producer_text(*producer_) : "a peer", reason);
  throw Error(reason);
}

void Session::check_silence() {
  read_requests();  // It may be the daemon that has stood still.
  if (!awaits_message()) return;
  if (finished_) throw protocol::Disconnected();
  refuse(Refusal::silence, "no whole request came within 10 seconds");
}

void Session::read_requests() {
  const bool awaited = awaits_message();
  try {
    while (const std::optional<Message> request = channel_.poll()) {
      if (finished_) throw protocol::Disconnected();
      begin(*request);
    }
    if (!imports_) channel_.shrink();
    protocol::check_unparsed(channel_, [this] { return server_.unparsed_bytes(); });
  } catch (const protocol::Disconnected&) {
    throw;
  } catch (const Error& error) {
    if (finished_) throw protocol::Disconnected();
    if (is_shortage(error)) throw;
    refuse(Refusal::message, error.what());
  }
  if (!awaits_message()) silence_.stop();
  if (awaits_message() && !awaited) silence_.start(kTimeToAsk);
}

void Session::begin(const Message& request) {
  using namespace protocol;
  if (producer_ && is_any_of<OfferRing>(request)) {
    if (++rings_ > ring::kMaxRings) throw Error("it has offered too many rings");
    server_.drain().offer(*producer_, channel_.take_descriptor());
    return;
  }
  if (const auto* pipe = std::get_if<OfferPipe>(&request); pipe != nullptr && producer_) {
    server_.drain().offer_pipe(*producer_, pipe->stream, channel_.take_descriptor());
    return;
  }
  if (const auto* import = std::get_if<Import>(&request); import != nullptr && (!has_request_ || takes_import_)) {
    has_request_ = imports_ = true;
    takes_import_ = false;
    server_.import(id_, import->bytes);
    return;
  }
  if (std::exchange(has_request_, true)) throw Error("a second request came on one connection");

  if (const auto* produce = std::get_if<Produce>(&request)) {
    os::Fd event = channel_.take_descriptor();
    if (!is_eventfd(event)) throw Error("a producer's descriptor is not an eventfd");
    server_.admit_producer(id_, produce->producer);
    log::info("producer " + streams::producer_text(produce->producer) + " is " + streams::quoted(produce->program) +
              ", pid " + std::to_string(produce->pid));
    producer_ = produce->producer;
    server_.drain().attach(*producer_, std::move(event), server_.later(id_, [this] { channel_.queue(Done{}); }));
  } else if (is_any_of<GetStatus>(request)) {
    finish_with(server_.status());  // Also while the drain is stuck on its disk.
  } else if (const auto* restore = std::get_if<RestoreFiles>(&request)) {
    try {
      server_.ask_to_restore_files(restore->producer);
      finish_with(Done{});
    } catch (const Error& error) {
      finish_with(Failure{error.what()});  // It has ended, which is no fault of the peer's.
    }
  } else if (const auto* look = std::get_if<LookAt>(&request)) {
    server_.change_store(id_, [key = look->key](history::Store& store) { store.look_at(key); });
  } else if (is_any_of<List, Describe, Read, Remove, Stop>(request)) {
    // So that a command sees all that was written before it started.
    server_.drain().settle(server_.later(id_, [this, request] { answer(request); }));
  } else {
    throw Error("the message is not a request");
  }
}

void Session::answer(const Message& request) {
  using namespace protocol;
  if (finished_) return;
  const history::Store& store = server_.store();
  if (const auto* list = std::get_if<List>(&request)) {
    const history::Selector selector(store, list->patterns, list->exact);
    if (!list->patterns.empty()) selector.require_matches(list->every_run);
    listing_ = selector.choose(list->every_run, list->max_ended);
    std::ranges::reverse(*listing_);
  } else if (const auto* describe = std::get_if<Describe>(&request)) {
    const auto held = store.lock();
    if (store.find(describe->key) != nullptr) channel_.queue(store.info(describe->key));
    finish_with(Done{});
  } else if (const auto* read = std::get_if<Read>(&request)) {
    if (read->follow != Follow::no) server_.check_room_to_stay();
    follows_ = read->follow != Follow::no;
    if (!follows_) channel_.widen();
    feed_.emplace(store, *read, &server_.followers(), id_);
  } else if (const auto* remove = std::get_if<Remove>(&request)) {
    server_.remove(id_, history::Selector(store, remove->patterns, true).removable());
  } else {
    server_.stop_on_request(std::get<Stop>(request).force);
    finish_with(Done{});
  }
}

void Session::end_import(const std::string& failure) {
  if (finished_) return;
  channel_.queue(protocol::Imported{failure});
  takes_import_ = true;
}

void Session::finish_with(const Message& last) {
  channel_.queue(last);
  feed_.reset();
  listing_.reset();
  finished_ = true;
}

std::optional<Message> Session::next_answer() {
  if (!listing_) return feed_ ? feed_->next() : std::nullopt;
  const history::Store& store = server_.store();
  while (!listing_->empty()) {
    const auto held = store.lock();
    const streams::Key key = listing_->back();
    listing_->pop_back();
    if (store.find(key) == nullptr) continue;
    if (streams::Info info = store.info(key); !info.removed) return info;
  }
  return protocol::Done{};
}

bool Session::send() {
  bool has_more = true;
  for (int turn = 0; turn < kQueuesPerTurn && channel_.flush() && has_more; ++turn) {
    while (has_more && channel_.queued_bytes() < kQueueBytes) {
      const std::optional<Message> message = next_answer();
      has_more = message.has_value();
      if (message && is_any_of<protocol::Done>(*message)) {
        finish_with(*message);
      } else if (message) {
        channel_.queue(*message);
      }
    }
  }
  const bool is_waiting = channel_.queued_bytes() != 0;
  if (finished_ && !is_waiting) return false;
  poll_.watch(true, is_waiting || has_more);
  return true;
}

}  // namespace perdix::daemon
