// Which lines a transcriber holds, and when it gives them out.
#include <algorithm>

#include "terminal/transcriber.hpp"

namespace perdix::terminal {
namespace {

// A painted line that has grown within so many passes is likely to grow further, as an answer does word by word.
constexpr std::uint64_t kGrowingPasses = 32;

Written written(const Row& row, bool continues, bool has_cursor = false) {
  const bool keeps_spaces = continues || !(row.note.is_overdrawn || row.note.is_painted);
  const std::size_t columns = continues ? row.cells.columns() : row.cells.written_columns(keeps_spaces);
  return {row.cells, columns, row.note, continues, has_cursor};
}

bool is_held(const RowNote& note) { return note.is_changed() || note.is_line; }

RowNote::Time due_time(const RowNote& note) {
  return note.touched + (note.is_revisited || (note.is_painted && note.has_grown) ? kRevisitedRest : kOrdinaryRest);
}

void mark_given(RowNote& note) {
  note.drawn_begin = note.drawn_end = 0;
  note.is_line = false;
  note.was_given = true;
  note.turn.reset();
}

}  // namespace

void Written::append_text(std::string& out, text::Line::Range range) const {
  cells.append_to(out, {.keep_tabs = !note.is_painted}, {range.begin, std::min(range.end, columns)});
}

Transcriber::Rows Transcriber::line_at(int row) const {
  Rows rows{row, row};
  while (rows.first > grid().first_row() && grid().joins_next(rows.first - 1)) --rows.first;
  while (grid().joins_next(rows.last) && rows.last + 1 < size().rows) ++rows.last;
  return rows;
}

RowNote Transcriber::note_of(Rows rows) const {
  const bool has_departed = departed_ && rows.first == grid().first_row();
  RowNote note = has_departed ? departed_->note : grid()[rows.first].note;
  for (int row = has_departed ? rows.first : rows.first + 1; row <= rows.last; ++row) note.append(grid()[row].note, 0);
  return note;
}

/// It stops when `visit` returns false.
template <class Visit>
void Transcriber::for_each_line(const Visit& visit, int skipped_rows) const {
  const int end = size().rows;
  for (Rows rows{grid().first_row() + skipped_rows, 0}; rows.first < end; rows.first = rows.last + 1) {
    for (rows.last = rows.first; grid().joins_next(rows.last) && rows.last + 1 < end;) ++rows.last;
    if (!visit(rows)) return;
  }
}

template <class Visit>
void Transcriber::show(Rows rows, const Visit& visit) const {
  const bool has_cursor = rows.first <= cursor().row && cursor().row <= rows.last;
  const bool has_departed = departed_ && rows.first == grid().first_row();
  if (rows.first == rows.last && !has_departed) return visit(written(grid()[rows.first], false, has_cursor));
  Row line = has_departed ? *departed_ : grid()[rows.first];
  for (int row = has_departed ? rows.first : rows.first + 1; row <= rows.last; ++row) line.append(grid()[row]);
  visit(written(line, false, has_cursor));
}

/// Whether a line that is held counts. Blank ones from the cursor down are where bars were wiped out.
bool Transcriber::counts(Rows rows, int last_with_text) const {
  if (departed_ && rows.first == grid().first_row() && is_held(departed_->note)) return true;
  if (grid()[rows.last].note.is_line && rows.last < std::max(cursor().row, last_with_text)) return true;
  bool has_text = false;
  bool is_changed = false;
  for (int row = rows.first; row <= rows.last; ++row) {
    const text::Line& cells = grid()[row].cells;
    has_text = has_text || written(grid()[row], false).columns != 0 || (cells.columns() == 0 && !cells.empty());
    is_changed = is_changed || grid()[row].note.is_changed();
  }
  return has_text && is_changed;
}

// A program that paints its whole screen again repeats what has stayed in its row, or has moved to another.
bool Transcriber::is_repainted(int row, std::size_t hash) const {
  const RowNote& note = grid()[row].note;
  if (note.hashes[0] == hash) return true;
  for (int other = 0; note.hashes[0] != 0 && other < size().rows; ++other) {
    const RowNote& others = grid()[other].note;
    if (other != row && (others.hashes[0] == hash || (other < row && others.hashes[1] == hash))) return true;
  }
  return false;
}

void Transcriber::emit(const Written& line) {
  ++given_;
  sink_(line);
}

void Transcriber::give(Rows rows, int last_with_text) {
  if (counts(rows, last_with_text)) {
    show(rows, [&](const Written& line) {
      if (!options_.keeps_painted || (!line.note.is_painted && !is_painting())) return emit(line);
      std::string text;
      line.append_text(text);
      const std::size_t hash = std::hash<std::string>()(text);
      if (!line.note.is_painted || !is_repainted(rows.first, hash)) emit(line);
      std::array<std::size_t, 2>& hashes = grid().note(rows.first).hashes;
      hashes = {hash, hashes[0]};
    });
  }
  for (int row = rows.first; row <= rows.last; ++row) {
    if (is_held(grid()[row].note)) mark_given(grid().note(row));
  }
  if (departed_ && rows.first == grid().first_row()) mark_given(departed_->note);
}

// So that lines come in the order in which they were shown.
void Transcriber::give_with_earlier(Rows rows) {
  const RowNote last = note_of(rows);
  if (!is_held(last)) return;
  for_each_line([&](Rows above) {
    if (above.first == rows.first) return false;
    const RowNote note = note_of(above);
    const bool is_growing = note.is_painted && note.has_grown && pass_ - note.pass < kGrowingPasses;
    if (is_held(note) && (above.last < 0 || (note.pass <= last.pass && !is_growing))) give(above, rows.last);
    return true;
  });
  give(rows, rows.last + 1);
}

void Transcriber::on_cover() {
  if (on_alternate_screen() && !options_.keeps_painted) return;
  seen_ = {};
  const int last_with_text = grid().last_row_with_text();
  for_each_line([&](Rows rows) {
    give(rows, last_with_text);
    return true;
  });
}

void Transcriber::on_departure() {
  const int row = grid().first_row();
  const Row& leaving = grid()[row];
  if (seen_.rows > 0) --seen_.rows;
  if (!grid().joins_next(row)) {
    give({row, row}, row + 1);
    departed_.reset();
    return;
  }
  if (departed_) {
    departed_->append(leaving);
  } else {
    departed_ = leaving;
  }
  if (departed_->cells.columns() + 1 < kEndless) return;
  const bool is_given = departed_->note.is_changed();
  if (is_given) emit(written(*departed_, true));
  departed_ = Row{.note = departed_->note};
  // Its rest has to come even if it is blank, to end the line.
  departed_->note.drawn_begin = 0;
  departed_->note.drawn_end = is_given ? 1 : 0;
}

void Transcriber::on_unwrap() {
  if (departed_ && departed_->note.is_changed()) emit(written(*departed_, false));
  departed_.reset();
}

void Transcriber::on_leave(int row) {
  if (counts(line_at(row), -1)) give_with_earlier(line_at(row));
}

void Transcriber::forget() {
  seen_ = {};
  for (int row = grid().first_row(); row < size().rows; ++row) {
    RowNote& note = grid().note(row);
    if (is_held(note)) mark_given(note);
    note.hashes = {};
  }
  if (departed_) mark_given(departed_->note);
}

std::size_t Transcriber::look(const std::function<void(std::size_t, const Written&)>& visit, Look which) {
  if (which == Look::all || seen_.rows == 0 || !is_plain()) seen_ = {0, given_};
  const int last_with_text = grid().last_row_with_text();
  const int row = cursor().row;
  std::size_t index = seen_.lines - given_;
  const auto visit_line = [&](Rows rows) {
    const bool has_cursor = rows.first <= row && row <= rows.last;
    if (has_cursor) seen_ = {rows.first - grid().first_row(), given_ + index};
    if ((has_cursor && rows.first > last_with_text) || counts(rows, last_with_text))
      show(rows, [&](const Written& line) { visit(index++, line); });
    return rows.last < std::max(row, last_with_text);
  };
  for_each_line(visit_line, seen_.rows);
  return index;
}

/// Visits the lines that a follower need not hold back for the cursor's sake, until `visit` returns false for one that
/// is not painted.
template <class Visit>
void Transcriber::for_each_left_line(const Visit& visit) const {
  bool is_in_order = true;
  for_each_line([&](Rows rows) {
    const RowNote note = note_of(rows);
    if (!is_held(note)) return true;
    if (note.is_painted) {
      visit(rows, note);
    } else {
      is_in_order = is_in_order && rows.last < cursor().row && visit(rows, note);
    }
    return is_in_order || is_painting();
  });
}

std::optional<Transcriber::Oldest> Transcriber::oldest() const {
  std::optional<Oldest> oldest;
  for_each_line([&](Rows rows) {
    const RowNote note = note_of(rows);
    if (!is_held(note)) return true;
    if (note.turn || rows.last < cursor().row) oldest = {note.turn.value_or(0), note.is_revisited || note.is_painted};
    return !oldest && is_painting();
  });
  return oldest;
}

std::optional<Transcriber::Time> Transcriber::next_due() const {
  std::optional<Time> due;
  for_each_left_line([&](Rows /*rows*/, const RowNote& note) {
    due = std::min(due.value_or(Time::max()), due_time(note));
    return false;
  });
  return due;
}

template <class Test>
void Transcriber::settle(const Test& has_rested) {
  int settled = 0;
  seen_ = {};
  for_each_left_line([&](Rows rows, const RowNote& note) {
    if (!has_rested(note)) return false;
    give(rows, rows.last + 1);
    return true;
  });
  for_each_line([&](Rows rows) {
    if (is_held(note_of(rows))) return false;
    settled = rows.last + 1;
    return true;
  });
  release_above(std::min(settled, line_at(cursor().row).first));
}

void Transcriber::settle_rested(Time now) {
  settle([now](const RowNote& note) { return due_time(note) <= now; });
}

void Transcriber::settle_above(bool all) {
  settle([all](const RowNote& note) { return all || !(note.is_revisited || note.is_painted); });
}

void Transcriber::redate(Time::duration ahead, Time now) {
  for (int row = grid().first_row(); row < size().rows; ++row) {
    Time& touched = grid().note(row).touched;
    touched = std::min(touched + ahead, now);
  }
}

}  // namespace perdix::terminal
