#pragma once

#include <algorithm>
#include <deque>
#include <optional>

#include "overview/highlighter.hpp"
#include "overview/timeline.hpp"
#include "text/line_builder.hpp"

namespace perdix::overview {

/// One stream's last lines, each of which also goes to a timeline. A line that is redrawn, after `\r`, a cursor-up or
/// a move to a row of the screen, changes where it stands. This is far lighter than a screen, and exact only for output
/// that is made of lines.
class Lines final : private text::Sheet {
 public:
  Lines(std::shared_ptr<const Source> source, const Highlighter& highlighter, Timeline& timeline);
  Lines(const Lines&) = delete;
  Lines& operator=(const Lines&) = delete;

  void write(std::string_view bytes, Time time, Level level, Role role);
  /// Brings the cursor's line up to date, which `write` leaves undone so that a bar costs little.
  void flush();
  /// Adds a line of ours, after the unfinished line.
  void note(std::string words, Concern concern, bool is_gap);
  /// The next bytes do not follow on from the last.
  void cut();
  void finish() { builder_->finish(); }
  /// That of the job's terminal.
  void set_screen_size(int columns, int rows);

  std::size_t size() const { return rows_.size(); }
  const Entry& operator[](std::size_t index) const { return *rows_[index].entry; }
  /// The last line that is not blank; of a program that redraws its lines, the last that said something new.
  const Entry* latest() const;

  /// The finished lines since `mark_read` that are not blank, and the gravest concern of any line since then.
  std::uint64_t unread() const { return unread_; }
  Concern unread_concern() const { return unread_concern_; }
  /// Lines written up to this time count as read, even if they have yet to come.
  void mark_read(Time time);

 private:
  struct Row {
    EntryPtr entry;
    std::size_t hashes[2] = {};  // Of its last two texts that were not blank.
    bool counted = false;
    bool scrolled_in = false;  // At the bottom margin. What is written on it is new, though the row is not.
  };

  void newline(text::Draft& draft) override;
  bool up(text::Draft& draft) override;
  bool down(text::Draft& draft, std::size_t count) override;
  void insert_below(text::Draft below) override;
  text::Line take_below() override;
  void overflow(text::Draft& draft) override { newline(draft); }
  void close(text::Draft& draft) override;
  void erase_below() override { erase_rows_from(cursor_ + 1); }
  bool is_screen() const override { return true; }
  void go_to_row(text::Draft& draft, std::size_t row) override;
  std::size_t cursor_row() const override { return cursor_ - std::min(cursor_, top_); }
  void set_margins(std::size_t begin, std::size_t end) override;
  void reverse_index(text::Draft& draft) override;
  void clear_screen(text::Draft& draft) override;
  void switch_screen(text::Draft& draft, bool alternate) override;

  bool is_unread(Time time) const { return time > read_until_; }
  void store(const text::Draft& draft);
  void change(Row& row, text::StyledText styled);
  void count(Row& row);
  bool says_something_new(const Row& row) const;
  void move(text::Draft& draft, std::size_t index);
  void copy_row(std::size_t from, std::size_t to);
  void open_row(std::size_t index);
  void erase_rows_from(std::size_t first);
  void grow();
  void trim();
  void begin_page();

  std::shared_ptr<const Source> source_;
  const Highlighter& highlighter_;
  Timeline& timeline_;
  std::optional<text::LineBuilder> builder_;

  std::deque<Row> rows_;  // Never empty. All but the last are finished.
  std::size_t memory_ = 0;
  std::size_t cursor_ = 0;
  std::size_t floor_ = 0;  // The cursor reaches no row before this one.
  std::size_t top_ = 0;    // The row at the top of the program's screen.
  std::size_t screen_rows_ = 24;
  int screen_columns_ = 0;
  std::size_t margin_begin_ = 0;
  std::size_t margin_end_ = 0;  // 0 with no margins.
  bool alternate_ = false;
  bool redraws_ = false;
  bool addresses_rows_ = false;  // It paints a whole screen, whose rows stay where they are in the timeline.
  bool stale_ = false;
  EntryPtr latest_;

  Time time_ = 0;
  Role role_ = Role::none;
  Time read_until_ = 0;
  std::uint64_t unread_ = 0;
  Concern unread_concern_ = Concern::none;
};

}  // namespace perdix::overview
