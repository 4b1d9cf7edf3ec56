#include "daemon/notify/notifier.hpp"

#include <utility>

#include "daemon/common/log.hpp"
#include "history/sliced_lock.hpp"
#include "os/process.hpp"
#include "text/sanitizer.hpp"
#include "text/width.hpp"

namespace perdix::daemon {
namespace {

constexpr std::size_t kMaxRunning = 4;
constexpr std::chrono::milliseconds kNoticeInterval{20};
constexpr std::size_t kMaxMessageColumns = 400;
// The bridge also brings what happened on other hosts long ago.
constexpr detail::u64 kMaxImportedAge = std::chrono::nanoseconds(std::chrono::minutes(5)).count();

std::optional<Notice> notice_of(const streams::Info& info, Notice::Event event) {
  if (info.removed || (info.definition.imported && info.updated + kMaxImportedAge < os::wall_time())) return {};
  std::string message = "needs attention";
  if (event == Notice::Event::failure) {
    message = describe(info.outcome().value_or(streams::Ending{}));
  } else if (info.checkpoint && !info.checkpoint->call.empty()) {
    message = info.checkpoint->call;
  }
  return Notice{info.key, event, info.title(), text::keep_start(text::printable(message), kMaxMessageColumns),
                event == Notice::Event::failure ? info.exit() : std::nullopt};
}

std::vector<Notice> notices_in(const history::Store& store, const history::Store::Changes& changes) {
  std::vector<Notice> notices;
  history::SlicedLock held(store);
  for (const auto event : {Notice::Event::attention, Notice::Event::failure}) {
    for (const streams::Key key : event == Notice::Event::attention ? changes.called : changes.failed) {
      held.step();
      if (store.find(key) == nullptr) continue;
      if (std::optional<Notice> notice = notice_of(store.info(key), event)) notices.push_back(std::move(*notice));
    }
  }
  return notices;
}

}  // namespace

Notifier::Notifier(std::string command, ReadSetting read_setting)
    : command_(std::move(command)), read_setting_(std::move(read_setting)) {}

Notifier::~Notifier() {
  std::unique_lock held(mutex_);
  is_stopping_ = true;
  held.unlock();
  has_news_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void Notifier::take(const history::Store& store, const history::Store::Changes& changes) {
  if (changes.called.empty() && changes.failed.empty()) return;
  std::vector<Notice> notices = notices_in(store, changes);
  if (notices.empty()) return;
  const std::scoped_lock held(mutex_);
  for (Notice& notice : notices) queue_.add(std::move(notice));
  has_news_.notify_one();
  try {
    if (!thread_.joinable()) thread_ = os::background_thread("perdixd-notify", [this] { serve(); });
  } catch (const std::system_error& error) {
    log::warn(std::string("cannot start the thread for the notify command: ") + error.what());
  }
}

void Notifier::refresh_command() {
  try {
    command_ = read_setting_();
    setting_error_.clear();
  } catch (const std::exception& error) {
    if (std::exchange(setting_error_, error.what()) == error.what()) return;
    log::warn(setting_error_ + "; the notify command stays as it was");
  }
}

void Notifier::start(const Notice& notice) {
  try {
    running_.emplace_back(command_, notice);
  } catch (const Error& error) {
    log::warn(CommandRun::title(notice) + " did not start: " + error.what());
  }
}

void Notifier::serve() {
  for (bool is_last_turn = false; !is_last_turn;) {
    running_.remove_if([](CommandRun& run) { return run.poll(); });
    std::unique_lock held(mutex_);
    has_news_.wait_for(held, kNoticeInterval, [this] { return is_stopping_; });
    has_news_.wait(held, [this] { return is_stopping_ || !queue_.empty() || !running_.empty(); });
    is_last_turn = is_stopping_;
    const std::size_t room = is_last_turn ? kMaxRunning : kMaxRunning - running_.size();
    const std::vector<Notice> due = queue_.take(os::Clock::now(), room);
    held.unlock();
    if (due.empty() && !is_last_turn) continue;

    if (!due.empty()) refresh_command();
    held.lock();
    if (command_.empty()) queue_ = {};
    const std::size_t left_out = queue_.take_left_out() + (is_last_turn ? queue_.size() : 0);
    held.unlock();
    if (command_.empty()) continue;
    if (left_out != 0)
      log::warn("the notify command was not run for " + streams::counted(left_out, "event") + ", as too many waited");
    for (const Notice& notice : due) start(notice);
  }
}

}  // namespace perdix::daemon
