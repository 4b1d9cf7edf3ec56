#include "bench/harness/crowd.hpp"

#include <sys/epoll.h>
#include <unistd.h>

#include <perdix/producer.hpp>

#include <array>
#include <csignal>
#include <cstdlib>

#include "bench/harness/daemon.hpp"
#include "bench/harness/waiting.hpp"
#include "os/bytes.hpp"

namespace perdix::bench {
namespace {

constexpr int kCueSignal = SIGUSR1;

std::string pattern_of(u32 client) { return "crowd/" + std::to_string(client); }

std::string name_in_crowd(u32 stream, u32 streams) {
  return pattern_of(stream % (streams / Crowd::kStreamsPerClient)) + "/" + std::to_string(stream);
}

}  // namespace

Crowd::Crowd(const os::Path& program, u32 streams)
    : streams_(streams),
      checker_(streams, kMediumRecord),
      epoll_(os::Fd::checked(epoll_create1(EPOLL_CLOEXEC), "cannot create an epoll instance")) {
  for (u32 number = 0; number < streams / kStreamsPerClient; ++number) {
    Client& client = clients_.emplace_back(Client{Daemon::connect(), number});
    client.daemon.send(
        protocol::Read{.patterns = {pattern_of(number)}, .may_be_empty = true, .follow = protocol::Follow::forever});
    epoll_event interest{.events = EPOLLIN, .data = {.u32 = number}};
    if (epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, client.daemon.fd(), &interest) != 0) os::fail("cannot watch a socket");
  }
  serve_until("the clients to be answered", [&] { return begun_ == clients_.size(); });
  for (u32 number = 0; number < streams / kStreamsPerProducer; ++number) {
    producers_.emplace_back(os::Command{
        .arguments = {program, std::string(kCrowdArgument), std::to_string(number), std::to_string(streams)},
        .errors = STDERR_FILENO});
  }
  serve_until("the crowd's streams to open", [&] { return opened_ == streams_; });
}

void Crowd::play_round(u32 records) {
  written_ += records;
  cue_producers(records);
  serve_until("the crowd's records", [&] { return checker_.records() >= u64{written_} * streams_; });
}

void Crowd::disperse() {
  cue_producers(0);
  serve_until("the crowd's streams to end", [&] { return ended_ == streams_; });
  for (Child& producer : producers_) producer.await_success();
  checker_.finish(written_);
}

void Crowd::cue_producers(u32 records) const {
  for (const Child& producer : producers_) {
    if (sigqueue(producer.id(), kCueSignal, {.sival_int = static_cast<int>(records)}) != 0)
      os::fail("cannot signal a producer");
  }
}

template <class Condition>
void Crowd::serve_until(const char* awaited, Condition holds) {
  std::array<epoll_event, 64> events{};
  while (!holds()) {
    if (!os::wait_for(epoll_.get(), POLLIN, kTimeout)) time_out(awaited);
    const int count = epoll_wait(epoll_.get(), events.data(), events.size(), 0);
    for (int i = 0; i < count; ++i) {
      Client& client = clients_.at(events.at(i).data.u32);
      while (const std::optional<protocol::Message> message = client.daemon.poll()) take(client, *message);
    }
  }
}

void Crowd::take(Client& client, const protocol::Message& message) {
  if (const auto* failure = std::get_if<protocol::Failure>(&message)) throw Error(failure->message);
  if (std::holds_alternative<protocol::Begin>(message)) ++begun_;
  if (const auto* info = std::get_if<streams::Info>(&message)) {
    const std::string& name = info->definition.name;
    const auto stream = static_cast<u32>(std::stoul(name.substr(name.rfind('/') + 1)));
    if (stream % clients_.size() != client.number || !client.streams.emplace(info->key, stream).second) {
      throw Mismatch("the client of " + pattern_of(client.number) + " was wrongly told of " + name);
    }
    ++opened_;
  }
  const auto* event = std::get_if<streams::Event>(&message);
  if (event == nullptr) return;
  if (const auto* gap = std::get_if<streams::Gap>(&event->what)) throw Mismatch("records were " + gap->reason);
  if (const auto* frames = std::get_if<streams::Frames>(&event->what)) {
    checker_.check_all(frames->bytes, client.streams.at(event->key));
  }
  if (const auto* ending = std::get_if<streams::Ending>(&event->what)) {
    if (ending->lost) throw Mismatch("a stream was lost: " + ending->reason);
    ++ended_;
  }
}

int run_crowd_producer(const char* number, const char* streams) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, kCueSignal);
  sigprocmask(SIG_BLOCK, &signals, nullptr);  // None comes before the streams are open.

  Producer producer({.ring_bytes = Crowd::kProducerRing, .patience = kTimeout});
  const auto first = static_cast<u32>(std::stoul(number)) * Crowd::kStreamsPerProducer;
  std::vector<Stream> opened;
  opened.reserve(Crowd::kStreamsPerProducer);
  for (u32 i = 0; i < Crowd::kStreamsPerProducer; ++i) {
    opened.push_back(producer.open(name_in_crowd(first + i, std::stoul(streams))));
  }

  std::array<Cell, kMediumRecord / kCellBytes> record{};
  siginfo_t cue{};
  for (u32 written = 0; os::retry([&] { return sigwaitinfo(&signals, &cue); }) > 0 && cue.si_value.sival_int > 0;) {
    for (const u32 end = written + cue.si_value.sival_int; written < end; ++written) {
      for (u32 i = 0; i < opened.size(); ++i) {
        fill_record(record.data(), kMediumRecord, first + i, written);
        opened[i].write(os::bytes_of(record));
      }
    }
  }
  return producer.close() ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace perdix::bench
