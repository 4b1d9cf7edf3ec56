// What a transcriber makes of a program's drawing. transcriber_lines.cpp has when lines are given out.
#include "terminal/transcriber.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "text/sanitizer.hpp"
#include "text/width.hpp"
#include "utf8/utf8.hpp"

namespace perdix::terminal {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
// Rows that are older than this were there before the first checkpoint, and their text is not known.
constexpr std::uint64_t kKnownEpoch = 1;

bool is_border(std::string_view cell) {
  const char32_t character = cell.empty() ? U' ' : text::take_character(cell);
  return character == U'|' || (character >= U'─' && character <= U'▟');
}

}  // namespace

Transcriber::Transcriber(Sink sink, Options options)
    : Screen({options.reach}, this), sink_(std::move(sink)), options_(std::move(options)) {}

void Transcriber::feed(std::string_view bytes, Level level) {
  level_ = level;
  Screen::feed(bytes);
}

void Transcriber::begin_turn(std::uint64_t turn, Time now) {
  turn_ = turn;
  now_ = now;
}

void Transcriber::expect(const streams::Checkpoint& latest) {
  if (latest.columns <= 0) return;
  terminal_ = {latest.columns, latest.rows};
  forget_size(unsized());
}

bool Transcriber::heeds(const streams::Checkpoint& checkpoint) const {
  return checkpoint.columns > 0 && (!is_sized() || size() != bounded({checkpoint.columns, checkpoint.rows}));
}

void Transcriber::checkpoint(const streams::Checkpoint& checkpoint) {
  if (!heeds(checkpoint)) return;
  terminal_ = {checkpoint.columns, checkpoint.rows};
  const Size size{checkpoint.columns, checkpoint.rows};
  ++pass_;
  seen_ = {};
  if (is_sized()) {
    resized_in_ = pass_;
    return resize(size);
  }
  if (this->size().columns > bounded(size).columns && revision_ != 0) start_afresh();
  const text::EscapeParser parser = this->parser();
  restart(size, checkpoint.modes);
  if (!parser.is_idle()) this->parser() = parser;
  grid().set_epoch(kKnownEpoch);
  if (checkpoint.at == 0) clear();
}

void Transcriber::break_line() {
  const bool was_in_line = !unfinished().cells.empty() || unfinished().note.was_given;
  on_cover();
  forget_size(unsized());
  grid().note(0).was_given = was_in_line;
  paints_ = is_jump_new_ = false;
}

void Transcriber::finish() {
  parser().finish(*this);
  break_line();
}

void Transcriber::on_text(std::string_view utf8) {
  if (std::exchange(at_start_, false) && utf8.starts_with(kByteOrderMark)) utf8.remove_prefix(kByteOrderMark.size());
  Screen::on_text(utf8);
}

void Transcriber::on_control(char control) {
  at_start_ = false;
  if (control == '\n') end_row();
  Screen::on_control(control);
}

void Transcriber::on_sequence(const text::ControlSequence& sequence) {
  if (sequence.command == 'm') return Screen::on_sequence(sequence);
  if (sequence.command != 'K' || is_jump_new_) seen_ = {};
  const int row = cursor().row;
  const bool was_mid_frame = is_mid_frame();
  const bool was_alternate = on_alternate_screen();
  const bool showed_cursor = modes().has(text::Modes::kCursorVisible);
  Screen::on_sequence(sequence);
  if (sequence.marker == '?') follow_frames(showed_cursor, was_mid_frame);
  if (was_alternate != on_alternate_screen()) hides_frames_ = hides_frame_ = false;
  if (sequence.standard() && (sequence.command == 'A' || sequence.command == 'F')) {
    note_return(cursor().row + static_cast<int>(sequence.number(0, 1)));
  } else if (cursor().row < row && sequence.command == 'u') {
    note_return(row);
  }
}

void Transcriber::on_escape(std::string_view intermediates, char command) {
  if (intermediates != "(") seen_ = {};
  if (intermediates.empty() && (command == 'D' || command == 'E')) end_row();
  Screen::on_escape(intermediates, command);
  if (intermediates.empty() && command == 'M') note_return(cursor().row + 1);
}

void Transcriber::follow_frames(bool showed_cursor, bool was_mid_frame) {
  const bool shows_cursor = modes().has(text::Modes::kCursorVisible);
  const bool was_hiding = hides_frame_;
  if (shows_cursor != showed_cursor && on_alternate_screen() && needs_returns()) {
    hides_frame_ = !shows_cursor && hides_frames_;
    hides_frames_ = hides_frames_ || shows_cursor;
  }
  if (is_mid_frame() == was_mid_frame && (hides_frame_ == was_hiding || is_mid_frame())) return;
  ++pass_;
  paints_ = false;
}

void Transcriber::end_row() {
  RowNote& note = grid().note(cursor().row);
  note.touched = now_;
  if (note.was_given && !note.is_changed()) return;
  if (!note.is_changed() && !note.is_line) {
    note.level = level_;
    note.stamp = stamp_;
  }
  note.level = std::max(note.level, level_);
  note.turn = note.turn.value_or(turn_);
  note.is_line = !note.was_given && !on_alternate_screen();
}

void Transcriber::note_return(int from_row) {
  for (int row = cursor().row; row < std::min(from_row, size().rows); ++row) {
    grid().note(row).is_revisited = true;
    grid().note(row).touched = now_;
  }
}

void Transcriber::follow_pass(const Grid::Change& change) {
  const Point here = cursor();
  const Point at = change.is_text ? Point{change.end, change.row} : here;
  const Point from = change.row == here.row ? here : at;
  // To make the terminal wrap, less and vim write any character there and then go back over it.
  const auto mends_wrap = [&] {
    return from == Point{0, drawn_at_.row} && drawn_at_.column <= 2 && line_at(from.row).first < from.row;
  };
  if (std::tie(from.row, from.column) < std::tie(drawn_at_.row, drawn_at_.column) && !mends_wrap()) {
    if (options_.on_redraw && (from.row < drawn_at_.row || grid()[from.row].note.turn)) options_.on_redraw();
    if (!is_mid_frame() && !hides_frame_) {
      ++pass_;
      paints_ = false;
    }
  }
  paints_ = std::exchange(is_jump_new_, false) || paints_;
  drawn_at_ = {std::min(at.column, size().columns - 1), at.row};
}

// A program that fills the screen also lets it wrap only to get to the next row, after a border or a padded bar.
void Transcriber::mend_wraps(const Grid::Change& change) {
  const auto columns = static_cast<std::size_t>(size().columns);
  if (change.row == 0 || !grid()[change.row - 1].wraps) return;
  const text::Line& above = grid()[change.row - 1].cells;
  std::string last;
  if (above.columns() == columns) above.append_cell(last, false, columns - 1);
  if (!above.has_text({columns - 2, columns}) || is_border(last)) grid().set_wraps(change.row - 1, false);
}

void Transcriber::on_change(const Grid::Change& change) {
  follow_pass(change);
  if (change.effect == Grid::Change::Effect::replaces && is_painting() && options_.keeps_painted) {
    const Rows rows = line_at(change.row);
    if (note_of(rows).pass != pass_) give_with_earlier(rows);
    if (rows.first == grid().first_row()) on_unwrap();
  } else if (change.effect == Grid::Change::Effect::replaces && options_.keeps_painted) {
    // A line editor that miscounts the rows after a resize draws over finished output.
    const RowNote& note = grid()[change.row].note;
    if (note.is_line && note.pass < resized_in_) give_with_earlier(line_at(change.row));
  }
  if (on_alternate_screen()) mend_wraps(change);
  RowNote& note = grid().note(change.row);
  note.revision = ++revision_;
  if (change.effect == Grid::Change::Effect::none) return;
  const bool was_empty = grid()[change.row].cells.empty();
  note.level = was_empty ? level_ : std::max(note.level, level_);
  note.stamp = {stamp_.time, stamp_.step ? stamp_.step : note.stamp.step};
  note.touched = now_;
  if (note.pass != pass_) note.has_grown = change.effect == Grid::Change::Effect::adds && !was_empty;
  note.pass = pass_;
  note.note_drawn(change.begin, std::max(change.end, change.begin + 1));
  note.is_painted =
      on_alternate_screen() || (is_painting() && (note.is_painted || change.effect == Grid::Change::Effect::replaces));
  if (note.is_painted) note.turn = note.turn.value_or(turn_);
}

std::string last_line(std::string_view text, std::size_t columns) {
  std::string last;
  Transcriber transcriber([&](const Written& line) {
    if (!line.cells.has_text({})) return;
    last.clear();
    line.cells.append_to(last, {}, {0, line.cells.written_columns(false)});
  });
  transcriber.feed(text);
  transcriber.finish();
  return text::keep_start(text::printable(last), columns);
}

}  // namespace perdix::terminal
