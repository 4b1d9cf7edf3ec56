#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

#include "daemon/notify/command_run.hpp"
#include "daemon/notify/notice_queue.hpp"
#include "history/store.hpp"

namespace perdix::daemon {

/// Runs the user's command when a stream asks for attention or fails. Its own thread reads the setting and starts the
/// commands, so neither a slow disk nor a slow command holds up the loop or the drain.
class Notifier {
 public:
  /// Gives the command as it is set now, or an empty one. It may throw.
  using ReadSetting = std::function<std::string()>;

  Notifier(std::string command, ReadSetting read_setting);
  /// Commands that are running are left to finish.
  ~Notifier();

  /// For the thread that has taken the changes.
  void take(const history::Store& store, const history::Store::Changes& changes);

 private:
  void serve();
  void refresh_command();
  void start(const Notice& notice);

  std::mutex mutex_;
  std::condition_variable has_news_;
  NoticeQueue queue_;  // Under `mutex_`, as is the next.
  bool is_stopping_ = false;

  // The thread's own.
  std::string command_;
  ReadSetting read_setting_;
  std::string setting_error_;
  std::list<CommandRun> running_;

  std::thread thread_;  // Started by the first notice.
};

}  // namespace perdix::daemon
