#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/subscription.hpp"
#include "os/fd.hpp"
#include "ring/assembler.hpp"
#include "text/sanitizer.hpp"

namespace perdix::cli {

/// A pseudo-terminal that carries one stream, from its beginning, to whichever program opens it.
///
/// It starts in canonical mode, where a partial line can be pushed and the end signalled with the end-of-file
/// character, so `cat` shows text at once and exits cleanly. A terminal program makes it raw, and then gets `\r\n` line
/// ends.
class PtyFeed {
 public:
  /// Throws unless the name chooses one stream.
  explicit PtyFeed(const std::string& name);

  const std::string& path() const { return path_; }
  std::vector<int> descriptors() const { return {master_.get(), subscription_.fd()}; }

  /// Until a reader has had the end and closed the terminal, or none comes.
  void serve();

 private:
  bool has_reader() const;
  bool await_reader() const;
  void serve_reader();
  /// False if it has written all that there is for now.
  bool pump();
  void discard_input();
  void add_marker(const std::string& message);
  bool take_text();
  bool take_message();
  void show_next();
  void encode_piece();

  protocol::Instance instance_ = protocol::Instance::from_environment();
  Subscription subscription_;
  std::string path_;
  os::Fd master_;

  // What has come from the feed, and is not text yet. A chunk of formatted records can be gigabytes of that.
  std::string frames_;
  std::size_t frames_shown_ = 0;
  std::optional<streams::Ending> ending_;
  bool feed_done_ = false;

  ring::Assembler assembler_;
  text::EscapeSanitizer filter_;
  std::string text_;
  std::size_t encoded_ = 0;  // How much of `text_` has gone into pieces.
  std::string piece_;

  bool stream_done_ = false;
  bool end_sent_ = false;
};

}  // namespace perdix::cli
