#include <utility>
#include <vector>

#include "output/held.hpp"
#include "output/output.hpp"
#include "output/printer.hpp"
#include "output/stored_lines.hpp"
#include "output/tty.hpp"
#include "terminal/merged_view.hpp"
#include "text/sanitizer.hpp"

namespace perdix::output {
namespace {

constexpr std::size_t kMaxPendingBytes = std::size_t{64} << 10;

class TextPrinter final : public Printer {
 public:
  TextPrinter(TextStyle style, Labels labels, Output output)
      : style_(style),
        merging_(labels.times || labels.names),
        view_({screen_, wants_colour(), labels.times}),
        output_(std::move(output)) {
    view_.show_names(labels.names);
  }

  void add(std::size_t stream, const streams::Info& info) override {
    const bool is_alone = titles_.empty() || (style_ == TextStyle::runs && info.definition.name == first_name_);
    if (titles_.empty()) first_name_ = info.definition.name;
    if (style_ != TextStyle::raw && !is_alone) merge();
    if (stream == titles_.size()) {
      view_.add_stream(info.title());
    } else {
      view_.replace_stream(stream, info.title());
    }
    put(titles_, stream, info.title());
  }

  void record(std::size_t stream, const records::Record& record) override {
    if (merging_) {
      view_.write(stream, record.text, record.level, record.role, record.time);
      if (view_.pending_bytes() >= kMaxPendingBytes) flush();
      return;
    }
    last_written_ = stream;
    if (is_sanitized()) {
      sanitizer_.feed(record.text, scratch_);
      write_scratch();
    } else {
      write(record.text);
    }
  }

  bool takes_joined_records() const override { return !merging_; }

  void gap(std::size_t stream, const streams::Gap& gap) override { note(stream, describe(gap)); }

  void end(std::size_t stream, const streams::Ending& ending) override {
    if (stream == last_written_) finish_sanitizer();
    if (!ending.reason.empty()) note(stream, describe(ending));
    view_.end_stream(stream);
  }

  void flush() override {
    view_.render(scratch_);
    write_scratch();
    output_.flush();
  }

  void tell(const std::string& notice) override {
    flush();
    if (merging_ && screen_) {
      // The unfinished lines make way, and are drawn again below it.
      view_.leave(scratch_);
      write_scratch();
      output_.flush();
    } else {
      make_room_for_note();
    }
    complain(notice);
  }

  void resize(terminal::Size size) override {
    if (screen_) screen_ = size;
    view_.resize(size);
  }

  void finish() override {
    sanitizer_.finish(scratch_);
    view_.finish(scratch_);
    flush();
  }

  void keep(HeldByStream& held) override {
    for (std::size_t i = 0; i < titles_.size(); ++i) {
      if (!view_.is_live(i)) continue;
      view_.visit(i, [&](const terminal::Transcriber& transcriber, Role role) {
        std::string text;
        transcriber.unfinished().cells.append_to(text, {.keep_tabs = true}, {});
        hold(held[i], "line", text + transcriber.undrawn(), transcriber, role);
      });
    }
    if (merging_ || titles_.empty()) return;
    if (in_line_) hold(held[last_written_], kOpenLine, "", true);
    if (is_sanitized()) hold(held[last_written_], "sanitizer", sanitizer_.unfinished(), sanitizer_);
  }

  void resume(HeldByStream& held) override {
    for (std::size_t i = 0; i < titles_.size(); ++i) {
      if (take_back(held[i], kOpenLine, in_line_)) last_written_ = i;
      if (merging_ && has(held[i], "line")) {
        view_.visit(i, [&](terminal::Transcriber& transcriber, Role& role) {
          if (!redraw_stored_line(held[i], transcriber, role)) take_back(held[i], "line", transcriber, role);
        });
      }
      if (!merging_ && is_sanitized() && take_back(held[i], "sanitizer", sanitizer_)) last_written_ = i;
    }
    if (merging_) end_line();
    change_style({}, sanitizer_.style());
  }

  void leave() override {
    change_style(sanitizer_.style(), {});
    view_.leave(scratch_);
    write_scratch();
    output_.flush();
  }

 private:
  bool is_sanitized() const { return screen_ && style_ != TextStyle::raw; }

  void merge() {
    view_.show_names(true);
    if (std::exchange(merging_, true)) return;
    std::string open_colour;
    text::append_style_change({}, sanitizer_.style(), open_colour);
    end_line();
    view_.write(last_written_, open_colour, Level::info, Role::none);
  }

  void change_style(const text::Style& from, const text::Style& to) {
    std::string change;
    text::append_style_change(from, to, change);
    output_.write(change);
  }

  void finish_sanitizer() {
    sanitizer_.finish(scratch_);
    write_scratch();
  }

  void write(std::string_view bytes) {
    if (!bytes.empty()) in_line_ = bytes.back() != '\n';
    output_.write(bytes);
  }

  void write_scratch() {
    write(scratch_);
    scratch_.clear();
  }

  void end_line() {
    finish_sanitizer();
    if (in_line_) write("\n");
  }

  void note(std::size_t stream, const std::string& message) {
    if (merging_ && screen_) {
      view_.note(stream, message);
      return;
    }
    make_room_for_note();
    complain(titles_[stream] + ": " + message);
  }

  void make_room_for_note() {
    if (is_sanitized() && in_line_) write("\n");
    if (is_sanitized()) sanitizer_.fence(screen_->columns);  // Or a bar that redraws itself would wipe the note out.
    flush();
  }

  TextStyle style_;
  std::optional<terminal::Size> screen_ = screen_size();
  std::vector<std::string> titles_;
  std::string first_name_;
  bool merging_;                  // Lines go through the view, as those of a stream on its own do if they have labels.
  std::size_t last_written_ = 0;  // Unless merging. The next two are that stream's.
  bool in_line_ = false;
  text::EscapeSanitizer sanitizer_;
  terminal::MergedView view_;
  std::string scratch_;
  Output output_;
};

}  // namespace

std::unique_ptr<Printer> make_text_printer(TextStyle style, Labels labels, Output output) {
  return std::make_unique<TextPrinter>(style, labels, std::move(output));
}

}  // namespace perdix::output
