#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "overview/highlighter.hpp"
#include "overview/timeline.hpp"
#include "terminal/transcriber.hpp"

namespace perdix::overview {

/// The last lines of one stream's transcript, each of which also goes to a timeline. A line that is redrawn changes
/// where it stands. So does one that is painted over, if the timeline has several streams.
class Lines {
 public:
  Lines(std::shared_ptr<const Source> source, const Highlighter& highlighter, Timeline& timeline);
  Lines(const Lines&) = delete;
  Lines& operator=(const Lines&) = delete;

  /// As Transcriber's.
  void expect(const streams::Checkpoint& latest) { terminal_ = {latest.columns, latest.rows}; }
  void checkpoint(const streams::Checkpoint& checkpoint);
  void write(std::string_view bytes, Time time, Level level, Role role);
  /// Brings the cursor's line up to date, which `write` leaves undone so that a bar costs little.
  void flush();
  /// Adds a line of ours, after the unfinished line.
  void note(std::string words, Concern concern, bool is_gap);
  /// The next bytes do not follow on from the last.
  void cut();
  void finish();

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
    std::uint64_t revision = 0;  // With the next, of the line that it shows.
    std::size_t columns = 0;
    bool counted = false;
  };

  terminal::Transcriber& transcriber();
  bool is_unread(Time time) const { return time > read_until_; }
  void settle(const terminal::Written& line);
  void store(std::size_t index, const terminal::Written& line);
  void change(std::size_t index, text::StyledText styled, bool is_painted);
  void blank_from(std::size_t first);
  void count(Row& row);
  bool says_something_new(std::size_t index) const;
  void break_line();
  void grow();
  void trim();

  std::shared_ptr<const Source> source_;
  const Highlighter& highlighter_;
  Timeline& timeline_;
  std::unique_ptr<terminal::Transcriber> transcriber_;  // Only while the stream is being written.
  terminal::Size terminal_{};

  // Entries keep their order in the timeline, so when a line is put between others, it is the text that moves.
  std::deque<Row> rows_;     // Never empty. All but the last are finished.
  std::size_t settled_ = 0;  // The rows from here on show the lines that the transcriber holds.
  std::size_t memory_ = 0;
  bool redraws_ = false;
  bool stale_ = false;
  bool drops_bar_ = false;
  EntryPtr latest_;

  Time time_ = 0;
  Role role_ = Role::none;
  Time read_until_ = 0;
  std::uint64_t unread_ = 0;
  Concern unread_concern_ = Concern::none;
};

}  // namespace perdix::overview
