#include "terminal/row.hpp"

#include <algorithm>

namespace perdix::terminal {

void RowNote::note_drawn(std::size_t begin, std::size_t end) {
  drawn_begin = static_cast<std::uint32_t>(is_changed() ? std::min<std::size_t>(drawn_begin, begin) : begin);
  drawn_end = static_cast<std::uint32_t>(std::max<std::size_t>(drawn_end, end));
}

void RowNote::append(const RowNote& next, std::size_t column) {
  if (next.is_changed()) {
    note_drawn(column + next.drawn_begin, column + next.drawn_end);
    level = std::max(level, next.level);
  }
  if (next.revision > revision) {
    stamp = {next.stamp.time, next.stamp.step ? next.stamp.step : stamp.step};
    revision = next.revision;
    has_grown = next.has_grown || next.pass != pass;
  }
  if (!turn) turn = next.turn;
  touched = std::max(touched, next.touched);
  pass = std::max(pass, next.pass);
  is_line = next.is_line && !was_given;
  is_painted = is_painted || next.is_painted;
  is_revisited = is_revisited || next.is_revisited;
  is_overdrawn = is_overdrawn || next.is_overdrawn;
}

void Row::append(const Row& next) {
  note.append(next.note, cells.columns());
  cells.put_line(cells.columns(), next.cells, {});
  rest = next.rest;
  wraps = next.wraps;
  origin = std::min(origin, next.origin);
}

Row Row::part(text::Line::Range range) const {
  const bool is_last = range.end >= cells.columns();
  Row row{.rest = is_last ? rest : text::Colour{}, .wraps = !is_last, .origin = origin, .note = note};
  row.cells.put_line(0, cells, range);
  row.note.drawn_begin = row.note.drawn_end = 0;
  const std::size_t begin = std::max<std::size_t>(note.drawn_begin, range.begin);
  const std::size_t end = is_last ? note.drawn_end : std::min<std::size_t>(note.drawn_end, range.end);
  if (begin < end) row.note.note_drawn(begin - range.begin, end - range.begin);
  return row;
}

}  // namespace perdix::terminal
