#pragma once

#include <string>
#include <vector>

#include "client/reader.hpp"
#include "os/fd.hpp"
#include "text/sanitizer.hpp"

namespace perdix::views {

/// A pseudo-terminal that carries one stream, from its beginning, to whichever program opens it.
///
/// It starts in canonical mode, where a partial line can be pushed and the end signalled with the end-of-file
/// character, so `cat` shows text at once and exits cleanly. A terminal program makes it raw, and then gets `\r\n` line
/// ends.
class PtyServer final : private client::Consumer {
 public:
  /// Throws unless the name chooses one stream.
  explicit PtyServer(const std::string& name);

  const std::string& path() const { return path_; }
  std::vector<int> descriptors() const { return {master_.get(), reader_.waiting().fd}; }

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
  bool step();
  void encode_piece();

  void record(std::size_t /*stream*/, const records::Record& record) override { sanitizer_.feed(record.text, text_); }
  void gap(std::size_t /*stream*/, const streams::Gap& gap) override { add_marker(describe(gap)); }
  void end(std::size_t /*stream*/, const streams::Ending& ending) override {
    if (!ending.reason.empty()) add_marker(describe(ending));
  }

  protocol::Instance instance_ = protocol::Instance::from_environment();
  client::Reader reader_;
  std::string path_;
  os::Fd master_;

  text::EscapeSanitizer sanitizer_;
  std::string text_;
  std::size_t encoded_ = 0;  // How much of `text_` has gone into pieces.
  std::string piece_;

  bool stream_done_ = false;
  bool end_sent_ = false;
};

}  // namespace perdix::views
