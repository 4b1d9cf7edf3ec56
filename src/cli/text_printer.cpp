#include <vector>

#include "cli/output.hpp"
#include "cli/printer.hpp"
#include "cli/tty.hpp"
#include "terminal/merged_view.hpp"
#include "text/harmless.hpp"

namespace perdix::cli {
namespace {

constexpr std::size_t kMostPendingBytes = std::size_t{64} << 10;

class TextPrinter final : public Printer {
 public:
  explicit TextPrinter(TextStyle style) : style_(style), view_({screen_, wants_colour()}) {}

  void add(const streams::Info& info) override {
    const bool is_alone = titles_.empty() || (style_ == TextStyle::runs && info.definition.name == first_name_);
    if (titles_.empty()) first_name_ = info.definition.name;
    if (!merging_ && style_ != TextStyle::raw && !is_alone) {
      end_line();
      merging_ = true;
    }
    titles_.push_back(info.title());
    view_.add_stream(info.title());
  }

  void record(std::size_t stream, const ring::Record& record) override {
    if (merging_) {
      view_.write(stream, record.text, record.level, record.role);
      if (view_.pending_bytes() >= kMostPendingBytes) flush();
    } else if (screen_ && style_ != TextStyle::raw) {
      filter_.feed(record.text, scratch_);
      write_scratch();
    } else {
      write(record.text);
    }
  }

  void gap(std::size_t stream, const streams::Gap& gap) override { note(stream, describe(gap)); }

  void end(std::size_t stream, const streams::Ending& ending) override {
    if (!ending.reason.empty()) note(stream, describe(ending));
    view_.end_stream(stream);
  }

  void flush() override {
    view_.render(scratch_);
    write_scratch();
    output_.flush();
  }

  void resize(terminal::Size size) override { view_.resize(size); }

  void finish() override {
    filter_.finish(scratch_);
    view_.finish(scratch_);
    flush();
  }

 private:
  void write(std::string_view bytes) {
    if (!bytes.empty()) in_line_ = bytes.back() != '\n';
    output_.write(bytes);
  }

  void write_scratch() {
    write(scratch_);
    scratch_.clear();
  }

  void end_line() {
    filter_.finish(scratch_);
    write_scratch();
    if (in_line_) write("\n");
  }

  void note(std::size_t stream, const std::string& message) {
    if (merging_ && screen_) {
      view_.note(stream, message);
      return;
    }
    if (screen_ && style_ != TextStyle::raw && in_line_) write("\n");
    flush();
    complain(titles_[stream] + ": " + message);
  }

  TextStyle style_;
  std::optional<terminal::Size> screen_ = screen_size();
  std::vector<std::string> titles_;
  std::string first_name_;
  bool merging_ = false;
  bool in_line_ = false;
  text::HarmlessFilter filter_;
  terminal::MergedView view_;
  std::string scratch_;
  Output output_;
};

}  // namespace

std::unique_ptr<Printer> make_text_printer(TextStyle style) { return std::make_unique<TextPrinter>(style); }

}  // namespace perdix::cli
