#include "views/kernel_follower.hpp"

#include <algorithm>

#include "os/process.hpp"
#include "protocol/dial.hpp"

namespace perdix::views {
namespace {

constexpr std::chrono::milliseconds kTimeBetweenQuestions{50};

}  // namespace

std::optional<streams::Event> KernelFollower::poll() {
  if (has_failed_) return std::nullopt;
  try {
    // A mark is passed only in a call after the one that gave its last event.
    work_on_marks();
    std::optional<streams::Event> event = next_event();
    if (!event) work_on_marks();
    return event;
  } catch (const Error&) {
    has_failed_ = true;
    reader_.reset();
    question_.reset();
    throw;
  }
}

std::array<pollfd, 2> KernelFollower::waiting() const {
  const auto wanted = static_cast<short>(question_ && question_->queued_bytes() != 0 ? POLLIN | POLLOUT : POLLIN);
  return {{reader_ ? reader_->waiting() : pollfd{-1, 0, 0}, {question_ ? question_->fd() : -1, wanted, 0}}};
}

os::Timeout KernelFollower::timeout() const {
  if (has_failed_) return std::nullopt;
  if (!reader_) return os::Clock::duration::zero();
  const bool has_to_ask = asked_ == passed_ && wanted_ > passed_;
  return os::sooner(reader_->timeout(), has_to_ask ? os::Timeout(ask_at_ - os::Clock::now()) : std::nullopt);
}

bool KernelFollower::has_exiting_writer() const {
  return std::ranges::any_of(live_, [this](streams::Key key) {
    const std::optional<int> process = streams_.at(key).process;
    const std::optional<os::ProcessState> state = process ? os::state_of(*process) : std::nullopt;
    return state && state->is_exiting;
  });
}

/// False if it is not one of the job's.
bool KernelFollower::take(const streams::Info& info) {
  const streams::Definition& stream = info.definition;
  if (!job_.owns(stream.labels)) return false;
  if (streams_.try_emplace(info.key, Stream{stream.name, streams::kernel_process(stream.labels)}).second) {
    live_.insert(info.key);
  }
  return true;
}

std::optional<streams::Event> KernelFollower::next_event() {
  if (!reader_) {
    reader_.emplace(protocol::Read{
        .patterns = job_.patterns(), .follow = protocol::Follow::forever, .resume = protocol::Resume{since_}});
  }
  while (std::optional<protocol::Message> message = reader_->poll()) {
    heard_at_ = os::Clock::now();
    if (const auto* info = std::get_if<streams::Info>(&*message)) take(*info);
    auto* event = std::get_if<streams::Event>(&*message);
    if (event == nullptr) continue;
    const auto stream = streams_.find(event->key);
    if (stream == streams_.end()) continue;
    stream->second.given = event->next.before;
    if (std::holds_alternative<streams::Ending>(event->what)) live_.erase(event->key);
    return std::move(*event);
  }
  return std::nullopt;
}

bool KernelFollower::is_reached(const Goal& goal) const {
  if (!live_.contains(goal.key)) return true;
  const streams::Count given = streams_.at(goal.key).given;
  return !goal.has_ended && given.records >= goal.stored.records && given.bytes >= goal.stored.bytes;
}

void KernelFollower::ask() {
  question_ = protocol::reconnect(protocol::Instance::from_environment());
  if (!question_) throw Error("perdixd was stopped");
  protocol::Resume resume{listed_before_};
  for (const streams::Key key : live_) resume.bookmarks.push_back({key});
  question_->queue(protocol::Read{
      .patterns = job_.patterns(), .follow = protocol::Follow::forever, .resume = resume, .states_only = true});
  asked_ = wanted_;
  if (!std::exchange(is_retrying_, false)) heard_at_ = os::Clock::now();
}

void KernelFollower::read_answer() {
  question_->flush();
  while (const std::optional<protocol::Message> message = question_->poll()) {
    heard_at_ = os::Clock::now();
    if (const auto* failure = std::get_if<protocol::Failure>(&*message)) throw Error(failure->message);
    if (const auto* info = std::get_if<streams::Info>(&*message); info != nullptr && take(*info)) {
      goals_.push_back({info->key, info->stored, info->ending.has_value()});
      newest_listed_ = std::max(newest_listed_, info->definition.opened);
    }
    if (std::holds_alternative<protocol::CaughtUp>(*message)) {
      listed_before_ = std::max(listed_before_, newest_listed_);
      question_.reset();
      return;
    }
  }
}

void KernelFollower::work_on_marks() {
  try {
    if (asked_ == passed_ && wanted_ > passed_ && os::Clock::now() >= ask_at_) ask();
    if (question_) read_answer();
  } catch (const protocol::Disconnected&) {
    question_.reset();
    goals_.clear();
    asked_ = passed_;
    is_retrying_ = true;
    ask_at_ = os::Clock::now() + kTimeBetweenQuestions;
  }
  std::erase_if(goals_, [this](const Goal& goal) { return is_reached(goal); });
  if (!question_ && goals_.empty()) passed_ = asked_;
}

}  // namespace perdix::views
