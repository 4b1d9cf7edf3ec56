#include "overview/lines.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

namespace perdix::overview {
namespace {

// What each stream keeps for its tile, and for a cursor to come back to.
constexpr int kMaxRows = 120;
constexpr std::size_t kMaxMemory = std::size_t{32} << 10;

// How far a program may have moved a line that it draws again.
constexpr std::size_t kNearbyRows = 24;

// Borders and spinners lie between these two ranges of UTF-8.
bool has_words(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char byte) {
    return std::isalnum(byte) != 0 || (byte >= 0xC3 && byte <= 0xE1) || (byte >= 0xE3 && byte <= 0xED);
  });
}

}  // namespace

Lines::Lines(std::shared_ptr<const Source> source, const Highlighter& highlighter, Timeline& timeline)
    : source_(std::move(source)), highlighter_(highlighter), timeline_(timeline) {
  rows_.push_back({std::make_shared<Entry>(Entry{source_})});
}

terminal::Transcriber& Lines::transcriber() {
  if (transcriber_) return *transcriber_;
  const auto on_redraw = [this] {
    stale_ = true;
    flush();
    redraws_ = true;
  };
  transcriber_ = std::make_unique<terminal::Transcriber>(
      [this](const terminal::Written& line) { settle(line); },
      terminal::Transcriber::Options{
          .reach = kMaxRows, .keeps_painted = !timeline_.is_merged(), .on_redraw = on_redraw});
  transcriber_->expect({.columns = terminal_.columns, .rows = terminal_.rows});
  return *transcriber_;
}

void Lines::checkpoint(const streams::Checkpoint& checkpoint) {
  if (checkpoint.columns == 0) return;
  expect(checkpoint);
  transcriber().checkpoint(checkpoint);
  stale_ = true;
}

void Lines::write(std::string_view bytes, Time time, Level level, Role role) {
  if (bytes.empty()) return;
  if (role != role_) break_line();
  role_ = role;
  time_ = time;
  transcriber().feed(bytes, level);
  transcriber_->end_record();
  stale_ = true;
  if (bytes.find('\n') != std::string_view::npos) flush();  // So that streams' lines come in the order of their ends.
  if (memory_ <= kMaxMemory || transcriber_->is_sized()) return;
  transcriber_->settle_above(true);
}

void Lines::flush() {
  if (!std::exchange(stale_, false) || !transcriber_) return;
  const auto store_held = [this](std::size_t index, const terminal::Written& line) { store(settled_ + index, line); };
  blank_from(settled_ + transcriber_->look(store_held, terminal::Transcriber::Look::news));
}

void Lines::break_line() {
  flush();
  if (transcriber_) transcriber_->break_line();
  blank_from(settled_);
  settled_ = rows_.size() - 1;
}

void Lines::note(std::string words, Concern concern, bool is_gap) {
  break_line();
  Entry& entry = *rows_.back().entry;
  memory_ += words.size();
  entry.styled = {std::move(words)};
  entry.level = Level::info;
  entry.role = Role::none;
  entry.concern = concern;
  entry.is_note = true;
  entry.is_gap = is_gap;
  entry.time = time_;
  grow();
  ++settled_;
  trim();
}

void Lines::cut() {
  drops_bar_ = true;
  break_line();
  drops_bar_ = false;
  transcriber_.reset();
}

void Lines::finish() {
  flush();
  if (transcriber_) transcriber_->finish();
  cut();
}

const Entry* Lines::latest() const {
  if (latest_ && !latest_->is_blank() && !latest_->is_note) return latest_.get();
  for (std::size_t i = rows_.size(); i-- > 0;) {
    if (!(*this)[i].is_blank() && !(*this)[i].is_note) return &(*this)[i];
  }
  return nullptr;
}

void Lines::mark_read(Time time) {
  read_until_ = time;
  unread_ = 0;
  unread_concern_ = Concern::none;
}

void Lines::settle(const terminal::Written& line) {
  if (drops_bar_ && line.has_cursor && line.note.is_overdrawn) return;  // It will be drawn again.
  store(settled_, line);
  if (++settled_ == rows_.size()) grow();
  trim();
}

void Lines::store(std::size_t index, const terminal::Written& line) {
  while (rows_.size() <= index) grow();
  Row& row = rows_[index];
  const std::size_t columns = line.has_cursor ? line.cells.written_columns() : line.columns;
  if (row.revision == line.note.revision && row.columns == columns) return;
  row.revision = line.note.revision;
  row.columns = columns;
  text::StyledText styled = line.cells.styled_text(columns);
  if (styled == row.entry->styled) return;
  row.entry->level = line.note.level;
  row.entry->role = role_;
  change(index, std::move(styled), line.note.is_painted);
}

void Lines::blank_from(std::size_t first) {
  for (std::size_t index = first; index < rows_.size(); ++index) {
    rows_[index].revision = rows_[index].columns = 0;
    if (!(*this)[index].text().empty()) change(index, {}, false);
  }
}

void Lines::change(std::size_t index, text::StyledText styled, bool is_painted) {
  Row& row = rows_[index];
  Entry& entry = *row.entry;
  memory_ -= entry.memory() - sizeof(Entry);
  entry.styled = std::move(styled);
  memory_ += entry.memory() - sizeof(Entry);
  const std::size_t hash = entry.is_blank() ? row.hashes[0] : std::hash<std::string>()(entry.text());
  if (hash != row.hashes[0] || !entry.is_finished) entry.time = time_;
  entry.concern = entry.is_blank() ? Concern::none : highlighter_.concern(entry.text(), entry.level);
  timeline_.changed(row.entry);
  count(row);
  if (hash == row.hashes[0]) return;
  row.hashes[1] = std::exchange(row.hashes[0], hash);
  if (redraws_ && !says_something_new(index)) {
    if (entry.is_finished) timeline_.settle(row.entry);
    return;
  }
  if (entry.is_finished && !is_painted) timeline_.renewed(row.entry);
  latest_ = row.entry;
  // A word that has only begun to come, such as the `nan` of `nanny`, is judged when its line is finished.
  if (entry.is_finished && is_unread(time_)) unread_concern_ = std::max(unread_concern_, entry.concern);
}

void Lines::count(Row& row) {
  const Entry& entry = *row.entry;
  if (!entry.is_finished || entry.is_blank() || entry.is_note || std::exchange(row.counted, true)) return;
  if (!is_unread(entry.time)) return;
  ++unread_;
  unread_concern_ = std::max(unread_concern_, entry.concern);
}

// An interface that is drawn again, or pushed down by a new message, repeats its frame and its hints.
bool Lines::says_something_new(std::size_t index) const {
  const Row& row = rows_[index];
  for (std::size_t i = index - std::min(index, kNearbyRows); i < rows_.size(); ++i) {
    const Row& other = rows_[i];
    if (i != index && (other.hashes[0] == row.hashes[0] || other.hashes[1] == row.hashes[0])) return false;
  }
  return has_words(row.entry->text());
}

void Lines::grow() {
  rows_.back().entry->is_finished = true;
  count(rows_.back());
  timeline_.finished(rows_.back().entry);
  rows_.push_back(
      {std::make_shared<Entry>(Entry{.source = source_, .row = rows_.back().entry->row + 1, .time = time_})});
}

void Lines::trim() {
  for (; settled_ > 1 && (std::ssize(rows_) > kMaxRows || memory_ > kMaxMemory); --settled_) {
    memory_ -= rows_.front().entry->memory() - sizeof(Entry);
    rows_.pop_front();
  }
}

}  // namespace perdix::overview
