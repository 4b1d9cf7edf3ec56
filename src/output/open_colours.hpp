// The colours that are open at a place in a stream.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "client/location.hpp"
#include "protocol/messages.hpp"
#include "text/escape_parser.hpp"
#include "text/style.hpp"

namespace perdix::output {

/// Follows the colours of bytes that are not shown. Text costs it next to nothing.
class Pen : private text::EscapeParser::Handler {
 public:
  void feed(std::string_view bytes);
  /// A job's checkpoint says what its colours are.
  void take(const streams::Checkpoint& checkpoint);

  /// Whether the bytes before the first that it was fed no longer matter.
  bool is_sure() const { return is_sure_; }
  /// What can stand for all that it was fed: the open colours, and the start of an escape that is not yet whole.
  std::string escapes() const;

 private:
  void on_text(std::string_view /*utf8*/) override {}
  void on_control(char /*control*/) override {}
  void on_sequence(const text::ControlSequence& sequence) override;

  text::EscapeParser parser_;
  text::Style style_;
  bool is_sure_ = false;
};

/// Reads back from places that lie about `last_bytes` before their streams' ends, until it is sure of their colours or
/// has read as much as keeps a tail quick.
std::map<streams::Key, Pen> find_pens(const std::vector<protocol::Bookmark>& places, detail::u64 last_bytes,
                                      const client::Location& location);

}  // namespace perdix::output
