#include "text/harmless.hpp"

namespace perdix::text {
namespace {

constexpr std::string_view kAllowedControls = "\n\r\t\b\f";
// Up, down, right, left, next line, previous line, and to a column of the same row.
constexpr std::string_view kAllowedMoves = "ABCDEFG";

class AllowList final : public EscapeParser::Handler {
 public:
  AllowList(Style& style, std::string& out) : style_(style), out_(out) {}

  void on_text(std::string_view utf8) override { out_ += utf8; }

  void on_control(char control) override {
    if (kAllowedControls.find(control) != std::string_view::npos) out_ += control;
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
    append(sequence.parameters.empty() ? "" : std::to_string(number), sequence.command);
  }

 private:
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
  std::string& out_;
};

struct TextOnly final : EscapeParser::Handler {
  void on_text(std::string_view utf8) override { text += utf8; }
  void on_control(char control) override {
    if (control == '\n' || control == '\t') text += ' ';
  }
  void on_sequence(const ControlSequence& /*sequence*/) override {}

  std::string text;
};

}  // namespace

void HarmlessFilter::feed(std::string_view bytes, std::string& out) {
  AllowList allowed(style_, out);
  parser_.feed(bytes, allowed);
}

void HarmlessFilter::finish(std::string& out) {
  AllowList allowed(style_, out);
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
