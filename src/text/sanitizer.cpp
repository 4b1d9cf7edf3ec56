#include "text/sanitizer.hpp"

#include <algorithm>

#include "text/width.hpp"

namespace perdix::text {
namespace {

constexpr std::string_view kAllowedControls = "\n\r\t\b\f";
// Up, down, right, left, next line, previous line, and to a column of the same row.
constexpr std::string_view kAllowedMoves = "ABCDEFG";

struct TextOnly final : EscapeParser::Handler {
  void on_text(std::string_view utf8) override {
    while (!utf8.empty()) {
      if (const char32_t character = take_character(utf8); !is_control(character)) append_utf8(character, text);
    }
  }
  void on_control(char control) override {
    if (control == '\n' || control == '\t') text += ' ';
  }
  void on_sequence(const ControlSequence& /*sequence*/) override {}

  std::string text;
};

}  // namespace

class EscapeSanitizer::AllowList final : public EscapeParser::Handler {
 public:
  AllowList(EscapeSanitizer& filter, std::string& out) : style_(filter.style_), fence_(filter.fence_), out_(out) {}

  void on_text(std::string_view utf8) override {
    out_ += utf8;
    if (fence_) fence_->write(utf8);
  }

  void on_control(char control) override {
    if (kAllowedControls.find(control) == std::string_view::npos) return;
    out_ += control;
    if (fence_ && control == '\n') fence_->next_row();
    if (fence_ && control == '\r') fence_->column = 0;
    if (fence_ && control == '\b') fence_->back();
  }

  void on_sequence(const ControlSequence& sequence) override {
    if (!sequence.standard()) return;
    if (sequence.command == 'm') {
      set_style(sequence.parameters);
      return;
    }
    const unsigned number = leading_number(sequence.parameters);
    const bool erases = sequence.command == 'K' && number <= 2;
    if (!erases && kAllowedMoves.find(sequence.command) == std::string_view::npos) return;
    if (fence_ && !erases && !follow_move(sequence.command, std::max(number, 1U))) return;
    append(sequence.parameters.empty() ? "" : std::to_string(number), sequence.command);
  }

 private:
  /// False if the fence is in the way. The move has then been made as far as it can be.
  bool follow_move(char command, std::size_t count) {
    if (command != 'A' && command != 'B' && command != 'C') fence_->column = 0;
    fence_->column -= fence_->column != 0 && fence_->column == fence_->columns ? 1 : 0;  // A move cancels a wrap.
    if (command == 'B' || command == 'E') fence_->row = std::min(fence_->row + count, fence_->lowest_row);
    if (command != 'A' && command != 'F') return true;
    const std::size_t allowed = std::min(count, fence_->row);
    fence_->row -= allowed;
    if (allowed == count) return true;
    if (allowed != 0) append(std::to_string(allowed), 'A');
    if (command == 'F') out_ += '\r';
    return false;
  }

  // Only what `style_` models may reach the terminal, or `finish` could not know what is left open.
  void set_style(std::string_view parameters) {
    const Style before = style_;
    if (style_.apply(parameters)) {
      append(parameters, 'm');
    } else {
      append_style_change(before, style_, out_);
    }
  }

  void append(std::string_view parameters, char command) {
    out_ += "\x1b[";
    out_ += parameters;
    out_ += command;
  }

  Style& style_;
  std::optional<Fence>& fence_;
  std::string& out_;
};

void EscapeSanitizer::Fence::write(std::string_view utf8) {
  while (columns != 0 && !utf8.empty()) {
    const std::size_t width = character_width(take_character(utf8));
    if (column + width > columns) {
      next_row();
      has_wrapped = true;
    }
    column += width;
  }
}

// In tmux, a backspace goes back over a wrap.
void EscapeSanitizer::Fence::back() {
  if (column > 0) {
    --column;
  } else if (has_wrapped && row > 0) {
    --row;
  }
}

void EscapeSanitizer::Fence::next_row() {
  lowest_row = std::max(lowest_row, ++row);
  column = 0;
}

void EscapeSanitizer::feed(std::string_view bytes, std::string& out) {
  AllowList allowed(*this, out);
  parser_.feed(bytes, allowed);
}

void EscapeSanitizer::finish(std::string& out) {
  AllowList allowed(*this, out);
  parser_.finish(allowed);
  append_style_change(style_, {}, out);
  style_ = {};
}

std::string printable(std::string_view bytes) {
  EscapeParser parser;
  TextOnly handler;
  parser.feed(bytes, handler);
  parser.finish(handler);
  return handler.text;
}

}  // namespace perdix::text
