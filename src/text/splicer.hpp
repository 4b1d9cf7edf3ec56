#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "text/escape_parser.hpp"
#include "text/style.hpp"

namespace perdix::text {

/// Leaves some of a stream's records out, so that the rest still read as they did in the whole.
/// A character or an escape that is split between records goes with the later one.
class Splicer : private EscapeParser::Handler {
 public:
  enum class Piece : unsigned char {
    text,     // Of the present record.
    remains,  // Held back from the last record that was kept, and never completed.
    mending,  // Ours: a line end or a change of colour that was in what is left out.
  };
  using Sink = std::function<void(Piece, std::string_view)>;

  void feed(std::string_view bytes, bool keep, const Sink& sink);
  void finish(const Sink& sink);

  const std::string& held() const { return held_; }

  template <class Coder>
  void serialize(Coder& coder) {
    coder(parser_, held_, kept_last_, style_, kept_style_, kept_in_line_);
  }

 private:
  void on_text(std::string_view utf8) override;
  void on_control(char control) override;
  void on_sequence(const ControlSequence& sequence) override;

  std::size_t scan(std::string_view bytes);
  void pass_remains(const Sink& sink);
  void mend_style(const Style& wanted, const Sink& sink);

  EscapeParser parser_;
  std::string held_;  // The start of a character or an escape.
  bool kept_last_ = true;
  Style style_;
  Style kept_style_;
  bool kept_in_line_ = false;
  // Of the present record.
  std::optional<bool> ends_in_line_;
  bool leaves_line_ = false;
};

}  // namespace perdix::text
