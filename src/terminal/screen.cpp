#include "terminal/screen.hpp"

#include <algorithm>
#include <utility>

#include "text/scrolling.hpp"
#include "text/width.hpp"
#include "utf8/ascii.hpp"

namespace perdix::terminal {
namespace {

using text::Modes;

constexpr char kShiftOut = 0x0E;
constexpr char kShiftIn = 0x0F;
constexpr std::string_view kCharsetNames = "()*+";
constexpr std::size_t kLeastDeferred = 1024;
constexpr std::size_t kMaxDeferred = std::size_t{256} << 10;
constexpr std::size_t kLongestRun = 256;
// So that a few bytes cannot ask for much work.
constexpr unsigned kMaxRepeats = 4096;

// DEC's special graphics, from '`' to '~'.
constexpr std::u32string_view kLineDrawing = U"◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·";
static_assert(kLineDrawing.size() == '~' - '`' + 1);

}  // namespace

Size Screen::bounded(Size size) {
  return {std::clamp(size.columns, kSmallest.columns, kLargest.columns),
          std::clamp(size.rows, kSmallest.rows, kLargest.rows)};
}

Screen::Screen(Size size) : primary_(bounded(size), kRowsAbove, 0, nullptr) {}

void Screen::observe(Grid::Observer* observer) {
  observer_ = observer;
  primary_.set_observer(observer);
  if (alternate_) alternate_->set_observer(observer);
}

bool Screen::is_plain() const {
  return parser_.is_idle() && margins_ == Margins{} && !on_alternate_screen() && modes_.wraps() && !modes_.inserts() &&
         charsets_.sets[charsets_.shift] != '0' && !mid_frame_ && !(unsized_ && unsized_->has_aside);
}

std::string_view Screen::defer(std::string_view bytes) {
  const std::size_t size = is_plain() ? text::plain_prefix(bytes) : 0;
  if (size < kLeastDeferred && deferred_.empty()) return bytes;
  deferred_ += bytes.substr(0, size);
  if (size < bytes.size() || deferred_.size() > kMaxDeferred) catch_up();
  return bytes.substr(size);
}

void Screen::catch_up() {
  const int depth = size().rows + std::max(-grid().first_row(), kRowsAbove);
  const std::string_view rest = std::string_view(deferred_).substr(text::scrolled_away(deferred_, size().rows + depth));
  for (std::size_t at = 0; at < rest.size();) {
    const std::string_view text = rest.substr(at, text::printable_ascii_prefix(rest.substr(at)));
    text.empty() ? Screen::on_control(rest[at]) : Screen::on_text(text);
    at += std::max<std::size_t>(text.size(), 1);
  }
  deferred_.clear();
}

void Screen::rest() {
  catch_up();
  deferred_.shrink_to_fit();
}

void Screen::feed(std::string_view bytes) {
  if (observer_ == nullptr) bytes = defer(bytes);
  if (!deferred_.empty()) catch_up();
  parser_.feed(bytes, *this);
}

void Screen::resize(Size size) {
  catch_up();
  size = bounded(size);
  if (size.rows != this->size().rows) margins_.top = margins_.bottom = 0;
  if (size.columns != this->size().columns) {
    margins_.left = margins_.right = 0;
    tabs_.clear();
    saved().cursor.column = std::min(saved().cursor.column, size.columns - 1);
  }
  if (size != this->size()) at_ = grid().resize(size, at_);
}

void Screen::interrupt() {
  parser_ = {};
  mid_frame_ = false;
}

void Screen::restart(Size size, std::string_view escapes) {
  Screen wanted(size);
  wanted.feed(escapes);
  const bool was_alternate = on_alternate_screen();
  if (unsized_) {
    if (was_alternate != wanted.on_alternate_screen()) start_afresh();
    primary_.align(wanted.size(), wanted.grid().depth(), at_.row, wanted.at_.row);
    if (wanted.alternate_) wanted.alternate_ = std::exchange(primary_, wanted.primary_);
  } else {
    resize(size);
    if (alternate_) primary_.resize(this->size(), saved_[2].cursor);
    if (alternate_ && wanted.alternate_) wanted.alternate_ = std::move(alternate_);
  }
  wanted.primary_ = std::move(primary_);
  wanted.links_ = links_;
  wanted.observe(observer_);
  wanted.grid().touch(0, wanted.size().rows);
  *this = std::move(wanted);
}

void Screen::reset_state() {
  modes_ = {};
  pen_ = {};
  charsets_ = {};
  saved_ = {};
  margins_ = {};
  tabs_.clear();
  at_ = {};
  mid_frame_ = has_side_margins_ = can_switch_columns_ = false;
  adds_returns_ = is_endless();
}

void Screen::reset() {
  if (alternate_) switch_screen(Modes::kAlternateScreen, false);
  if (unsized_) start_afresh();
  reset_state();
  saved().is_lost = unsized_.has_value();
  clear();
}

void Screen::soft_reset() {
  pen_ = {};
  charsets_ = {};
  margins_ = {};
  has_side_margins_ = false;
  saved() = {.is_lost = unsized_.has_value()};
}

std::string Screen::text() const {
  std::string out;
  std::string cells;
  for (int row = 0, last = grid().last_row_with_text(); row <= last; ++row) {
    const text::Line& line = grid()[row].cells;
    std::size_t end = std::min<std::size_t>(line.columns(), size().columns);
    if (end > 0 && line.width_at(end - 1) == 2) --end;
    cells.clear();
    line.append_to(cells, {}, {0, end});
    for (std::string_view rest = cells; !rest.empty();) {
      // Separators and changes of direction act beyond their own cell.
      if (const char32_t character = text::take_character(rest); !text::is_control(character))
        text::append_utf8(character, out);
    }
    while (out.ends_with(' ')) out.pop_back();
    out += '\n';
  }
  return out;
}

/// Brings the cursor to where `width` columns fit, and returns the column at which its row ends.
int Screen::make_room(int width) {
  int edge = at_.column <= right() ? right() : size().columns;
  if (at_.column + width <= edge) return edge;
  if (!modes_.wraps() && !is_endless()) {
    at_.column = edge - width;
    return edge;
  }
  const bool can_go_on = unsized_ || at_.row + 1 < size().rows || at_.row + 1 == bottom();
  if (margins_.left == 0 && margins_.right == 0 && can_go_on) grid().set_wraps(at_.row, true);
  at_.column = margins_.left;
  line_feed();
  arrival_ = Arrival::wrap;
  if (is_endless()) release_above(at_.row);
  return right();
}

void Screen::advance(int width, int edge) {
  at_.column += width;
  if (at_.column == edge && !modes_.wraps() && !is_endless()) --at_.column;
}

template <class Character>
void Screen::put_narrow(std::basic_string_view<Character> characters) {
  if (!characters.empty()) last_ = static_cast<char32_t>(characters.back());
  while (!characters.empty()) {
    const int edge = make_room(1);
    const std::basic_string_view<Character> run = characters.substr(0, edge - at_.column);
    const auto width = static_cast<int>(run.size());
    if (modes_.inserts()) insert_cells(width);
    grid().put(at_, run, pen_);
    advance(width, edge);
    characters.remove_prefix(run.size());
  }
}

void Screen::put(char32_t character, std::size_t width) {
  if (width == 1) return put_narrow(std::u32string_view(&character, 1));
  if (width == 0) {
    // With wrapping off, the cursor stays on a character in the last column.
    const bool is_on_it = at_.column + 1 == size().columns && !modes_.wraps() && last_ != 0 &&
                          grid()[at_.row].cells.has_at(at_.column, last_);
    return grid().put_mark({at_.column + (is_on_it ? 1 : 0), at_.row}, character);
  }
  last_ = character;
  const int edge = make_room(2);
  if (modes_.inserts()) insert_cells(2);
  grid().put_wide(at_, character, pen_);
  advance(2, edge);
}

void Screen::on_text(std::string_view utf8) {
  saved().is_fresh = false;
  const bool draws_lines = charsets_.sets[charsets_.shift] == '0';
  if (!draws_lines && text::ascii_prefix(utf8) == utf8.size()) return put_narrow(utf8);
  std::array<char32_t, kLongestRun> run;  // NOLINT(*-member-init)
  std::size_t size = 0;
  std::size_t width = 1;
  for (char32_t character = U' '; !utf8.empty();) {
    const char32_t before = character;
    if (static_cast<unsigned char>(utf8.front()) < 0x80) {
      character = static_cast<char32_t>(utf8.front());
      utf8.remove_prefix(1);
      if (draws_lines && character >= U'`') character = kLineDrawing[character - U'`'];
      width = 1;
    } else if (character = text::take_character(utf8); character != before) {
      width = text::character_width(character);
    }
    if (width == 1) run[size++] = character;
    if (width != 1 || size == run.size() || utf8.empty())
      put_narrow(std::u32string_view(run.data(), std::exchange(size, 0)));
    if (width != 1) put(character, width);
  }
}

void Screen::on_control(char control) {
  last_ = 0;
  switch (control) {
    case '\r': carriage_return(); break;
    case '\v':
    case '\f':
      if (is_endless()) break;  // In a file they end no line.
      [[fallthrough]];
    case '\n':
      line_feed();
      if (adds_returns_) carriage_return();
      break;
    case '\b': backspace(); break;
    case '\t': tab(); break;
    case kShiftOut:
    case kShiftIn: charsets_.shift = control == kShiftOut ? 1 : 0; break;
    default: break;
  }
}

void Screen::on_escape(std::string_view intermediates, char command) {
  last_ = 0;
  if (intermediates.empty() && command == 'c') return reset();
  modes_.apply_escape(intermediates, command);
  if (intermediates == "#" && command == '8') {
    margins_ = {};
    pen_ = {};
    go_to(0, 0);
    clear_screen();
    if (!unsized_) fill(scrolling_area(), U'E');
  }
  if (const std::size_t set = kCharsetNames.find(intermediates); intermediates.size() == 1 && set < 4) {
    charsets_.sets[set] = command;
  }
  if (!intermediates.empty()) return;
  switch (command) {
    case '6': at_.column == margins_.left ? insert_columns(margins_.left, 1) : move_right(-1); break;
    case '9': cursor().column + 1 == right() ? insert_columns(margins_.left, -1) : move_right(1); break;
    case '7': save_cursor(); break;
    case '8': restore_cursor(); break;
    case 'D': line_feed(); break;
    case 'E':
      line_feed();
      carriage_return();
      break;
    case 'H': set_tab_stop(true); break;
    case 'M': reverse_index(); break;
    case 'n':
    case 'o': charsets_.shift = command == 'n' ? 2 : 3; break;
    default: break;
  }
}

void Screen::on_sequence(const text::ControlSequence& sequence) {
  const char32_t last = std::exchange(last_, 0);
  const char command = sequence.command;
  if (sequence.standard() && command == 'm') {
    pen_.style.apply(sequence.parameters);
  } else if (sequence.standard() && command == 'b') {
    for (unsigned count = std::min(sequence.number(0, 1), kMaxRepeats); last != 0 && count > 0; --count)
      put(last, text::character_width(last));
    last_ = 0;
  } else if (!sequence.standard() || !move(sequence)) {
    edit(sequence);
  }
}

void Screen::on_string(char introducer, std::string_view utf8) {
  if (links_ != nullptr && introducer == ']' && utf8.starts_with(Links::kCommand))
    pen_.style.link = links_->add(utf8.substr(Links::kCommand.size()));
}

}  // namespace perdix::terminal
