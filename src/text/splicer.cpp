#include "text/splicer.hpp"

#include <algorithm>

#include "utf8/ascii.hpp"

namespace perdix::text {
namespace {

// An image, or a run of escapes that cut each other short, is passed on in parts.
constexpr std::size_t kMaxHeldBytes = kMaxKeptStringBytes;

}  // namespace

void Splicer::feed(std::string_view bytes, bool keep, const Sink& sink) {
  // The start of a character has broken off, and so belongs to the earlier record after all.
  if (keep != kept_last_ && !bytes.empty() && !parser_.in_escape() && !is_continuation(bytes.front())) {
    pass_remains(sink);
  }
  if (keep) mend_style(style_, sink);
  ends_in_line_.reset();
  leaves_line_ = false;
  std::size_t unfinished = scan(bytes);
  if (unfinished > kMaxHeldBytes) unfinished = 0;

  std::string joined;
  if (!held_.empty()) {
    joined = held_;
    bytes = joined.append(bytes);
  }
  held_ = bytes.substr(bytes.size() - unfinished);
  if (keep) {
    sink(Piece::text, bytes.substr(0, bytes.size() - unfinished));
    kept_style_ = style_;
    kept_in_line_ = ends_in_line_.value_or(kept_in_line_);
  } else if (kept_in_line_ && leaves_line_) {
    sink(Piece::mending, "\n");
    kept_in_line_ = false;
  }
  if (!bytes.empty()) kept_last_ = keep;
}

void Splicer::finish(const Sink& sink) {
  pass_remains(sink);
  if (kept_style_ != style_) mend_style({}, sink);
  style_ = kept_style_;
}

// Returns how many bytes at the end of what is held and `bytes` are not yet a whole character or escape.
std::size_t Splicer::scan(std::string_view bytes) {
  // Nothing is unfinished after a newline, so only the last line needs a close look.
  const std::size_t whole_lines = bytes.rfind('\n') + 1;
  parser_.feed(bytes.substr(0, whole_lines), *this);
  bytes.remove_prefix(whole_lines);
  std::size_t unfinished = whole_lines == 0 ? held_.size() : 0;
  while (!bytes.empty()) {
    const bool begins = !parser_.in_escape() && !is_continuation(bytes.front());
    const std::size_t size = begins ? std::max<std::size_t>(printable_ascii_prefix(bytes), 1) : 1;
    parser_.feed(bytes.substr(0, size), *this);
    bytes.remove_prefix(size);
    unfinished = begins ? size : unfinished + size;
    if (parser_.is_idle()) unfinished = 0;
  }
  return unfinished;
}

void Splicer::pass_remains(const Sink& sink) {
  if (held_.empty()) return;
  if (kept_last_) {
    sink(Piece::remains, held_);
    kept_in_line_ = true;
  }
  held_.clear();
  parser_.finish(*this);
}

void Splicer::mend_style(const Style& wanted, const Sink& sink) {
  std::string change;
  append_style_change(kept_style_, wanted, change);
  kept_style_ = wanted;
  if (!change.empty()) sink(Piece::mending, change);
}

void Splicer::on_text(std::string_view /*utf8*/) { ends_in_line_ = true; }

void Splicer::on_control(char control) {
  if (control == '\n') ends_in_line_ = false;
  if (control == '\n' || control == '\r') leaves_line_ = true;
}

void Splicer::on_sequence(const ControlSequence& sequence) {
  if (sequence.standard() && sequence.command == 'm') style_.apply(sequence.parameters);
}

}  // namespace perdix::text
