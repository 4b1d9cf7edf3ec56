#include "overview/lines.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

namespace perdix::overview {
namespace {

// What each stream keeps for its tile, and for a cursor to come back to.
constexpr std::size_t kMaxRows = 120;
constexpr std::size_t kMaxMemory = std::size_t{96} << 10;

// Coming back to a line takes time for each of its bytes, so the cursor never comes back to a longer one.
constexpr std::size_t kMaxRedrawnBytes = 2048;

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
  builder_.emplace(static_cast<Sheet&>(*this));
  rows_.push_back({std::make_shared<Entry>(Entry{source_})});
}

void Lines::write(std::string_view bytes, Time time, Level level, Role role) {
  if (bytes.empty()) return;
  if (role != role_) builder_->break_line();
  role_ = role;
  time_ = time;
  builder_->feed(bytes, level);
  stale_ = true;
}

void Lines::flush() {
  if (std::exchange(stale_, false)) store(builder_->draft());
}

void Lines::note(std::string words, Concern concern, bool is_gap) {
  builder_->break_line();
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
  begin_page();
}

void Lines::cut() {
  if (builder_->draft().overdrawn && cursor_ + 1 == rows_.size()) {
    change(rows_.back(), {});  // A bar, which will be drawn again.
  } else {
    builder_->break_line();
  }
  builder_.emplace(static_cast<Sheet&>(*this));
  builder_->set_columns(screen_columns_);
}

void Lines::set_screen_size(int columns, int rows) {
  if (rows > 0) screen_rows_ = static_cast<std::size_t>(rows);
  screen_columns_ = columns;
  builder_->set_columns(columns);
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

void Lines::store(const text::Draft& draft) {
  Row& row = rows_[cursor_];
  text::StyledText styled = draft.line.styled_text();
  if (styled == row.entry->styled) return;
  row.entry->level = draft.level;
  row.entry->role = role_;
  change(row, std::move(styled));
}

void Lines::change(Row& row, text::StyledText styled) {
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
  if (redraws_ && !says_something_new(row)) {
    if (entry.is_finished) timeline_.settle(row.entry);
    return;
  }
  if (entry.is_finished && (!addresses_rows_ || row.scrolled_in)) timeline_.renewed(row.entry);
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
bool Lines::says_something_new(const Row& row) const {
  for (std::size_t i = cursor_ - std::min(cursor_, kNearbyRows); i < rows_.size(); ++i) {
    const Row& other = rows_[i];
    if (&other != &row && (other.hashes[0] == row.hashes[0] || other.hashes[1] == row.hashes[0])) return false;
  }
  return has_words(row.entry->text());
}

// The cursor's line has been stored.
void Lines::move(text::Draft& draft, std::size_t index) {
  if ((*this)[cursor_].text().size() > kMaxRedrawnBytes) {
    floor_ = cursor_ + 1;
    top_ = std::max(top_, floor_);
  }
  index = std::max(index, floor_);
  redraws_ = redraws_ || index < cursor_;
  while (rows_.size() <= index) grow();
  cursor_ = index;
  draft.line.assign((*this)[index].styled);
  draft.level = (*this)[index].level;
  draft.overdrawn = false;
  trim();
}

void Lines::grow() {
  rows_.back().entry->is_finished = true;
  count(rows_.back());
  timeline_.finished(rows_.back().entry);
  rows_.push_back(
      {std::make_shared<Entry>(Entry{.source = source_, .row = rows_.back().entry->row + 1, .time = time_})});
  top_ = std::max(top_, rows_.size() - std::min(rows_.size(), screen_rows_));
}

void Lines::trim() {
  while (cursor_ > 1 && (rows_.size() > kMaxRows || memory_ > kMaxMemory)) {
    memory_ -= rows_.front().entry->memory() - sizeof(Entry);
    rows_.pop_front();
    --cursor_;
    floor_ -= std::min<std::size_t>(floor_, 1);
    top_ -= std::min<std::size_t>(top_, 1);
  }
}

// Leaves every row so far as it is, and goes on in the last, which is empty.
void Lines::begin_page() {
  cursor_ = floor_ = top_ = rows_.size() - 1;
  trim();
}

// Entries keep their order in the timeline, so it is the text that moves from row to row.
void Lines::copy_row(std::size_t from, std::size_t to) {
  if ((*this)[from].styled == (*this)[to].styled) return;
  rows_[to].entry->level = (*this)[from].level;
  rows_[to].entry->role = (*this)[from].role;
  change(rows_[to], (*this)[from].styled);
}

// Makes a row blank by moving it and those below it down.
void Lines::open_row(std::size_t index) {
  if (index == rows_.size() || !rows_.back().entry->text().empty()) grow();
  for (std::size_t i = rows_.size() - 1; i > index; --i) copy_row(i - 1, i);
  if (!(*this)[index].text().empty()) change(rows_[index], {});
}

void Lines::newline(text::Draft& draft) {
  store(draft);
  if (!alternate_ && cursor_ + 1 == top_ + margin_end_ && margin_end_ != 0) {
    const std::size_t top = top_ + 1;
    open_row(cursor_ + 1);
    rows_[cursor_ + 1].scrolled_in = true;
    top_ = top;
  }
  move(draft, cursor_ + 1);
}

bool Lines::up(text::Draft& draft) {
  store(draft);
  addresses_rows_ = alternate_;
  const Entry* const before = &(*this)[cursor_];
  move(draft, cursor_ - std::min<std::size_t>(cursor_, 1));
  return before != &(*this)[cursor_];
}

bool Lines::down(text::Draft& draft, std::size_t count) {
  store(draft);
  const std::size_t end = std::max(rows_.size(), top_ + std::min(screen_rows_, kMaxRows));
  if (cursor_ + 1 >= end) return false;
  move(draft, std::min(cursor_ + count, end - 1));
  return true;
}

void Lines::insert_below(text::Draft below) {
  // A painted screen's rows stay where they are, so there the wrapped text goes over the next row.
  if (!addresses_rows_ || cursor_ + 1 == rows_.size()) open_row(cursor_ + 1);
  rows_[cursor_ + 1].entry->level = below.level;
  change(rows_[cursor_ + 1], below.line.styled_text());
}

text::Line Lines::take_below() {
  text::Line line;
  if (addresses_rows_ || cursor_ + 1 == rows_.size()) return line;
  line.assign((*this)[cursor_ + 1].styled);
  for (std::size_t i = cursor_ + 2; i < rows_.size(); ++i) copy_row(i, i - 1);
  if (!rows_.back().entry->text().empty()) change(rows_.back(), {});
  return line;
}

void Lines::set_margins(std::size_t begin, std::size_t end) {
  margin_begin_ = begin;
  margin_end_ = end;
}

// An inline interface that has not reached the screen's bottom pushes itself down like this.
void Lines::reverse_index(text::Draft& draft) {
  if (alternate_ || margin_end_ == 0 || cursor_ != top_ + margin_begin_) return;
  store(draft);
  open_row(cursor_);
  draft = {};
  trim();
}

void Lines::close(text::Draft& draft) {
  store(draft);
  if (!rows_.back().entry->text().empty()) grow();
  begin_page();
  draft = {};
}

void Lines::erase_rows_from(std::size_t first) {
  for (std::size_t i = first; i < rows_.size(); ++i) {
    if (!(*this)[i].text().empty()) change(rows_[i], {});
  }
}

void Lines::go_to_row(text::Draft& draft, std::size_t row) {
  store(draft);
  addresses_rows_ = true;
  row = std::min(row, kMaxRows - 1);
  screen_rows_ = std::max(screen_rows_, row + 1);
  move(draft, top_ + row);
}

// On the main screen, what was there stays as scroll-back.
void Lines::clear_screen(text::Draft& draft) {
  if (!alternate_) {
    close(draft);
    return;
  }
  draft = {};
  erase_rows_from(top_);
}

void Lines::switch_screen(text::Draft& draft, bool alternate) {
  close(draft);
  alternate_ = alternate;
  redraws_ = alternate;
}

}  // namespace perdix::overview
