#pragma once

#include <optional>
#include <string>

#include "feed/feed.hpp"
#include "handles.hpp"
#include "ring/assembler.hpp"
#include "text/harmless.hpp"

namespace perdix::daemon {

/// A pseudo-terminal that carries one stream, from its beginning, to whichever program opens it.
///
/// It starts in canonical mode, where a partial line can be pushed and the end signalled with the end-of-file
/// character, so `cat` shows text at once and exits cleanly. A terminal program makes it raw, and then gets `\r\n` line
/// ends.
class PtyFeed {
 public:
  /// `on_finished` may destroy this.
  PtyFeed(Loop& loop, const history::Store& store, feed::Audience& audience, feed::Audience::Id id,
          const std::string& name, Callback on_finished);

  const std::string& path() const { return path_; }
  detail::u64 lag() const { return feed_.lag(); }
  void notice(const history::Store::Changes& changes);

 private:
  bool has_reader() const;
  void look_for_reader();
  void serve();
  void pump();
  void discard_input();
  void add_marker(const std::string& message);
  bool take_text();
  bool take_message();
  void show_next();
  void encode_piece();

  feed::Feed feed_;
  Callback on_finished_;
  std::string path_;
  os::Fd master_;
  Poll poll_;
  Timer timer_;

  // What has come from the feed, and is not text yet. A chunk of formatted records can be gigabytes of that.
  std::string frames_;
  std::size_t frames_shown_ = 0;
  std::optional<streams::Ending> ending_;
  bool feed_done_ = false;

  ring::Assembler assembler_;
  text::HarmlessFilter filter_;
  std::string text_;
  std::size_t encoded_ = 0;  // How much of `text_` has gone into pieces.
  std::string piece_;

  bool serving_ = false;
  bool saw_reader_ = false;
  bool stream_done_ = false;
  bool end_sent_ = false;
  int idle_looks_ = 0;
};

}  // namespace perdix::daemon
