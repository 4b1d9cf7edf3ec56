#include "text/page.hpp"

#include <algorithm>
#include <utility>

namespace perdix::text {
namespace {

// Leaves room for stand-ins above the lines in reach, so that a move which goes too far overwrites none of those.
constexpr std::size_t kMaxRows = 2 * kReachLines;

}  // namespace

Page::Page(Sink sink) : sink_(std::move(sink)), rows_(1) {}

void Page::begin_turn(std::uint64_t turn, Time now) {
  turn_ = turn;
  now_ = now;
}

std::optional<Page::Oldest> Page::oldest() const {
  const Row& first = rows_.front();
  if (!first.turn) return std::nullopt;
  return Oldest{*first.turn, first.revisited, cursor_ > 0 ? std::optional(first.due()) : std::nullopt};
}

void Page::look(const Draft& draft, const std::function<void(std::string_view)>& visit) {
  for (std::size_t row = 0; row < rows_.size(); ++row) {
    const std::string_view text = text_of(row == cursor_ ? draft : rows_[row].draft);
    if (!text.empty() || (rows_[row].turn && !rows_[row].stand_in)) visit(text);
  }
}

void Page::settle_rested(Time now) {
  for (; cursor_ > 0 && rows_.front().due() <= now; --cursor_) settle_first();
}

void Page::settle_ordinary() {
  for (; cursor_ > 0 && !rows_.front().revisited; --cursor_) settle_first();
}

void Page::redate(Time::duration ahead, Time now) {
  for (Row& row : rows_) row.touched = std::min(row.touched + ahead, now);
}

void Page::newline(Draft& draft) {
  if (cursor_ + 1 == rows_.size()) rows_.emplace_back();
  down(draft, 1);
}

bool Page::up(Draft& draft) {
  if (cursor_ == 0 && rows_.size() >= kMaxRows) return false;
  rows_[cursor_].draft = std::move(draft);
  if (cursor_ > 0) {
    --cursor_;
  } else {
    rows_.push_front({.turn = rows_.front().turn.value_or(turn_), .stand_in = true});
  }
  rows_[cursor_].revisited = true;
  enter(draft);
  return true;
}

bool Page::down(Draft& draft, std::size_t count) {
  if (cursor_ + 1 == rows_.size()) return false;
  rows_[cursor_].draft = std::move(draft);
  for (; count > 0 && cursor_ + 1 < rows_.size(); --count) {
    Row& left = rows_[cursor_++];
    left.turn = left.turn.value_or(turn_);
    left.touched = now_;
  }
  for (; cursor_ > kReachLines; --cursor_) settle_first();
  enter(draft);
  return true;
}

void Page::insert_below(Draft below) {
  const Row& above = rows_[cursor_];
  Row row{std::move(below), above.turn, now_, above.revisited, above.stand_in};
  rows_.insert(rows_.begin() + static_cast<std::ptrdiff_t>(cursor_ + 1), std::move(row));
}

Line Page::take_below() {
  if (cursor_ + 1 == rows_.size()) return {};
  Line line = std::move(rows_[cursor_ + 1].draft.line);
  rows_.erase(rows_.begin() + static_cast<std::ptrdiff_t>(cursor_ + 1));
  return line;
}

void Page::overflow(Draft& draft) {
  for (; cursor_ > 0; --cursor_) settle_first();
  draft.overdrawn = false;  // The line goes on, so these spaces are not at its end.
  sink_({text_of(draft), draft.level, rows_.front().turn.value_or(turn_), true, draft.stamp});
  draft.line.clear();
}

void Page::close(Draft& draft) {
  rows_[cursor_].draft = std::exchange(draft, {});
  // Blank rows from the cursor down are where bars were wiped out, or where the next line would have gone.
  while (rows_.size() > cursor_ && text_of(rows_.back().draft).empty()) rows_.pop_back();
  while (!rows_.empty()) settle_first();
  rows_.emplace_back();
  cursor_ = 0;
}

void Page::erase_below() {
  for (std::size_t row = cursor_ + 1; row < rows_.size(); ++row) rows_[row].draft = {};
}

void Page::enter(Draft& draft) { draft = std::exchange(rows_[cursor_].draft, {}); }

void Page::settle_first() {
  const Row& first = rows_.front();
  const std::string_view text = text_of(first.draft);
  if (!first.stand_in || !text.empty()) {
    sink_({text, first.draft.level, first.turn.value_or(turn_), false, first.draft.stamp});
  }
  rows_.pop_front();
}

std::string_view Page::text_of(const Draft& draft) {
  text_.clear();
  draft.line.append_to(text_, {.keep_tabs = true}, {});
  if (draft.overdrawn) text_.erase(text_.find_last_not_of(' ') + 1);
  return text_;
}

}  // namespace perdix::text
