#pragma once

#include <string>
#include <string_view>

#include "records/record.hpp"
#include "text/line_builder.hpp"

namespace perdix::output {

/// Makes one stream's transcript from its records: its lines as they end up, with no escapes.
class Transcript {
 public:
  enum class Lines {
    one_by_one,
    /// Many times faster where nothing is redrawn. The sink may get many lines as one, with no turn and no level, and
    /// the page lags behind. Lines of nothing but text and colours are gathered as bytes; in a long run of them, those
    /// that no cursor-up can reach any more never become cells.
    batched,
  };

  explicit Transcript(text::Page::Sink sink, Lines lines = Lines::one_by_one)
      : page(sink), sink_(std::move(sink)), is_batched_(lines == Lines::batched) {}
  Transcript(const Transcript&) = delete;
  Transcript& operator=(const Transcript&) = delete;

  void feed(const records::Record& record);
  void set_columns(int columns);
  void break_line();
  void finish();

  // For those who look at what is held, or store it.
  text::Page page;
  text::LineBuilder builder{page};
  Role role = Role::none;

 private:
  void take_lines(std::string_view lines);
  /// Takes some of the plain lines at the start, and returns their size.
  std::size_t gather(std::string_view lines);
  void skip_ahead();
  /// Gives the builder what has been gathered.
  void hand_over();

  text::Page::Sink sink_;
  bool is_batched_;
  std::string gathered_;  // Whole plain lines.
  std::size_t gathered_lines_ = 0;
  std::string unfinished_;
  int columns_ = 0;
  bool builder_is_in_line_ = true;  // It has the first line, for a byte-order mark, and the first after a break.
  bool builder_is_empty_ = false;
};

}  // namespace perdix::output
