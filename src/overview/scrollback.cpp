#include "overview/scrollback.hpp"

#include <algorithm>
#include <limits>

namespace perdix::overview {
namespace {

constexpr Timeline::Options kWindowLimits{.max_lines = 100'000, .max_memory = std::size_t{32} << 20};
// How much further back each earlier window starts.
constexpr std::uint64_t kStepBytes = std::uint64_t{1} << 20;
// What is read on the other side of an anchor, so that the lines around it are whole.
constexpr std::uint64_t kContextBytes = std::uint64_t{64} << 10;
constexpr std::uint64_t kAllThatFits = std::numeric_limits<std::uint64_t>::max();
constexpr int kAllLines = std::numeric_limits<int>::max();

std::uint64_t before(std::uint64_t offset, std::uint64_t bytes) { return offset - std::min(offset, bytes); }

}  // namespace

Scrollback::Window::Window(const Board::Options& options, const Highlighter& highlighter, const LineFilter& line_filter,
                           Time now)
    : board(std::make_shared<Board>(options, highlighter, now)), pager(board->timeline(), line_filter) {
  board->set_behind(true);
}

Scrollback::Scrollback(streams::Info info, std::string metric, const Highlighter& highlighter, Time now)
    : info_(std::move(info)),
      metric_(std::move(metric)),
      highlighter_(highlighter),
      began_(now),
      shown_(make_window(std::nullopt)) {}

std::unique_ptr<Scrollback::Window> Scrollback::make_window(std::optional<std::uint64_t> first_byte) const {
  Board::Options options{kWindowLimits, 1, kTailBytes, kTailBytes};
  options.metric = metric_;
  options.first_byte = first_byte;
  return std::make_unique<Window>(options, highlighter_, line_filter_, began_);
}

bool Scrollback::has_earlier(const Window& window) const {
  const Stream* const stream = stream_of(window);
  return stream != nullptr && (window.board->timeline().begin() > 0 || stream->begins_late);
}

bool Scrollback::has_arrived(const Window& window) const {
  const Board& board = *window.board;
  if (!board.is_behind() || board.timeline().is_full()) return true;
  const Stream* const stream = stream_of(window);
  // A reader may never catch up with a flood, so the end that the stream had when it was asked for must do.
  return stream != nullptr &&
         board.landmarks().position() > (board.first_byte() ? window.needed : stream->info.stored.bytes);
}

void Scrollback::open_at(Landmarks::Anchor anchor, std::uint64_t first_byte, std::uint64_t needed) {
  coming_ = make_window(first_byte);
  coming_->needed = needed;
  coming_->board->landmarks().seek(anchor);
  coming_->pager.take_size_of(shown_->pager);
}

bool Scrollback::open_next(const Window& window, int direction) {
  if (!(direction < 0 ? has_earlier(window) : has_later(window))) return false;
  const Timeline& timeline = window.board->timeline();
  const Timeline::Number edge = direction < 0 ? timeline.begin() : before(timeline.end(), 1);
  const Landmarks::Anchor anchor = window.board->landmarks().anchor_of(edge);
  move_->takes_anchor = !window.pager.is_marked(static_cast<Pager::Number>(edge));
  if (direction > 0) {
    open_at(anchor, before(anchor.offset, kContextBytes), kAllThatFits);
  } else {
    const std::uint64_t start = timeline.begin() > 0 ? anchor.offset : stream_of(window)->first_read;
    open_at(anchor, before(std::min(start, anchor.offset), kStepBytes), anchor.offset + kContextBytes);
  }
  return true;
}

void Scrollback::show_coming() { shown_ = std::move(coming_); }

void Scrollback::stop_moving() {
  move_.reset();
  coming_.reset();
}

void Scrollback::refresh() {
  shown_->board->flush();
  has_read_ = has_read_ || has_arrived(*shown_);
  if (coming_) coming_->board->flush();
  if (move_ && !coming_) return try_shown();
  if (coming_ && has_arrived(*coming_)) try_coming();
}

std::string Scrollback::progress() const {
  std::string words = move_->kind == Move::Kind::find ? "searching" : "reading";
  const std::uint64_t size = stream() != nullptr ? stream()->info.stored.bytes : 0;
  const std::optional<std::uint64_t> at = coming_ ? coming_->board->first_byte() : std::nullopt;
  if (at && *at < size) words += " at " + std::to_string(*at * 100 / size) + "% of the history";
  return words + "; Escape stops";
}

void Scrollback::extend_selection(int lines) {
  if (pager().extend_selection(lines) || !(lines < 0 ? has_earlier(*shown_) : has_later(*shown_))) return;
  message_ = "one selection reaches this far; perdix cat --plain prints all";
}

void Scrollback::end_selection() {
  if (!pager().is_selecting()) return;
  pager().end_selection();
  if (!board()->first_byte() && !has_later(*shown_)) pager().scroll(0);
}

void Scrollback::go_to_start() {
  if (pager().is_selecting()) return extend_selection(-kAllLines);
  begin({Move::Kind::to_start});
}

void Scrollback::follow() {
  if (pager().is_selecting()) return extend_selection(kAllLines);
  begin({Move::Kind::to_end});
}

void Scrollback::scroll(int rows) {
  if (pager().is_selecting()) return extend_selection(rows);
  begin({Move::Kind::scroll, rows});
}

void Scrollback::find(int direction, bool is_new) { begin({Move::Kind::find, direction, is_new}); }

void Scrollback::begin(Move move) {
  stop_moving();
  move_ = move;
  const bool has_skips = stream() != nullptr && stream()->has_unseen_gap;
  if (move.kind == Move::Kind::to_start && (has_skips || has_earlier(*shown_))) {
    open_at({0, 0}, 0, kContextBytes);
  } else if (has_skips && move.kind != Move::Kind::to_end && !pager().is_selecting()) {
    const Landmarks::Anchor anchor = board()->landmarks().anchor_of(pager().top_line());
    move_->fills_skips = true;
    open_at(anchor, before(anchor.offset, kStepBytes), anchor.offset + kContextBytes);
  } else {
    try_shown();
  }
}

void Scrollback::try_shown() {
  while (step_in_shown()) {
  }
}

bool Scrollback::step_in_shown() {
  switch (move_->kind) {
    case Move::Kind::to_start: pager().go_to_start(); break;
    case Move::Kind::to_end:
      // Only a window that was opened at the end keeps up with a flood.
      if (board()->first_byte() || board()->timeline().is_full()) {
        coming_ = make_window(std::nullopt);
        coming_->pager.take_size_of(shown_->pager);
        return false;
      }
      pager().follow();
      break;
    case Move::Kind::scroll: return try_scroll();
    case Move::Kind::find:
      if (pager().find_from(pager().search_start(move_->amount, move_->is_new), move_->amount)) break;
      return (pager().is_selecting() || !open_next(*shown_, move_->amount)) && give_up();
  }
  stop_moving();
  return false;
}

bool Scrollback::try_scroll() {
  int& rows = move_->amount;
  const int possible = pager().reach(rows);
  if (possible != rows && rows < 0 && open_next(*shown_, -1)) {
    rows -= possible;
    return false;
  }
  if (possible != rows && rows > 0 && has_later(*shown_)) {
    if (!board()->timeline().is_full()) return false;  // They are on their way.
    if (possible == 0 && open_next(*shown_, 1)) return false;
    rows = possible;
  }
  if (has_later(*shown_)) {
    pager().shift(rows);
  } else {
    pager().scroll(rows);
  }
  stop_moving();
  if (pager().is_following() && board()->first_byte()) move_ = {Move::Kind::to_end};
  return is_moving();
}

void Scrollback::try_coming() {
  Pager& pager = coming_->pager;
  const auto anchor = static_cast<Pager::Number>(
      coming_->board->landmarks().found().value_or(before(coming_->board->timeline().end(), 1)));
  const int direction = move_->amount < 0 ? -1 : 1;
  if (stream_of(*coming_) == nullptr) {
    message_ = "the stream has been removed";
    return stop_moving();
  }
  if (move_->kind != Move::Kind::to_end) pager.put_on_top(anchor);
  if (move_->kind == Move::Kind::to_start) pager.go_to_start();
  if (move_->kind == Move::Kind::to_start || move_->kind == Move::Kind::to_end) {
    show_coming();
    return stop_moving();
  }
  if (std::exchange(move_->fills_skips, false) ||
      (move_->kind == Move::Kind::scroll && direction < 0 && pager.next(anchor, -1))) {
    show_coming();
    return try_shown();
  }
  if (move_->kind == Move::Kind::find) {
    if (pager.find_from(move_->takes_anchor ? anchor : anchor + direction, direction)) {
      show_coming();
      return stop_moving();
    }
  } else if (const std::optional<Pager::Number> line = pager.next(anchor, direction)) {
    pager.put_on_top(*line);
    show_coming();
    return stop_moving();
  }
  if (!open_next(*coming_, direction) && give_up()) try_shown();
}

bool Scrollback::give_up() {
  const Move move = *move_;
  stop_moving();
  if (move.kind == Move::Kind::scroll) {
    if (move.amount < 0) pager().go_to_start();
    if (line_filter_.is_filtering())
      message_ = std::string("no ") + (move.amount < 0 ? "earlier" : "later") + " line passes the filter";
  } else if (move.is_new) {
    move_ = {.kind = Move::Kind::find, .amount = -move.amount, .has_turned = true};
  } else {
    const char* const which = move.has_turned ? "" : move.amount < 0 ? "earlier " : "later ";
    message_ = std::string("no ") + which + "line matches " + line_filter_.search.typed();
  }
  return is_moving();
}

bool Scrollback::draw(const terminal::Region& region) {
  has_drawn_ = true;
  pager().set_preface(has_earlier(*shown_) ? "earlier lines: PgUp, or Home for the first" : "");
  return pager().draw(region, highlighter_, {});
}

}  // namespace perdix::overview
