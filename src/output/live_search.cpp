#include "output/live_search.hpp"

#include <bit>

#include "output/output.hpp"

namespace perdix::output {

void LiveSearch::add(std::size_t /*stream*/, const streams::Info& info) {
  title_ = info.title();
  transcript_.add(info);
}

void LiveSearch::start_here() {
  if (!std::exchange(has_started_, true)) transcript_.transcriber.forget();
}

void LiveSearch::gap(std::size_t /*stream*/, const streams::Gap& gap) {
  if (has_started_) complain(title_ + ": " + describe(gap));
  is_at_gap_ = true;
  transcript_.break_line();
  is_at_gap_ = false;
}

void LiveSearch::look_at_drafts() {
  const Spool none;
  transcript_.transcriber.look([&](std::size_t index, const terminal::Written& line) {
    const bool is_finished = line.note.turn && !line.has_cursor;
    if (is_finished || (!options_.whole_lines && line.note.is_changed())) look(index == 0 ? long_line_ : none, line);
  });
}

/// The last byte of a line that goes on is only there for `$` and `\b` to look at.
void LiveSearch::look(const Spool& before, const terminal::Written& line) {
  if (found_ || !has_started_) return;
  if (line.note.was_given && before.size() == 0) return look_at_news(line);
  text_.clear();
  line.append_text(text_);
  before.look(text_, [&](std::string_view whole) {
    if (const auto match = regex_.find(whole, 0, whole.size() - (line.continues ? 1 : 0))) {
      found_ = whole.substr(match->begin, match->end - match->begin);
    }
  });
}

/// The rest of the line has been searched, or came before the start. What follows a prompt is searched on its own, so
/// that the prompt is not taken for a new one. In a line that was drawn over, a match has to reach into the change.
void LiveSearch::look_at_news(const terminal::Written& line) {
  const terminal::RowNote& note = line.note;
  const bool was_redrawn = !options_.starts_later || note.is_painted || note.is_overdrawn;
  text_.clear();
  if (was_redrawn && note.drawn_begin != 0) line.append_text(text_, {0, note.drawn_begin});
  const std::size_t begin = text_.size();
  line.append_text(text_, {note.drawn_begin, note.drawn_end});
  const std::size_t end = text_.size();
  line.append_text(text_, {note.drawn_end});
  for (auto match = regex_.find(text_); match && match->begin <= end; match = regex_.find(text_, match->begin + 1)) {
    const bool touches_what_was_drawn = begin == end ? match->end >= begin : match->end > begin;
    if (!touches_what_was_drawn) continue;
    found_ = text_.substr(match->begin, match->end - match->begin);
    return;
  }
}

/// A line that goes on is searched each time that it has doubled, so the work stays in proportion to it.
void LiveSearch::settle(const Transcript::Settled& settled) {
  if (!has_started_) return;
  const terminal::Written& line = *settled.line;
  const detail::u64 size = long_line_.size();
  const bool has_doubled = std::bit_width(size + settled.text.size()) != std::bit_width(size);
  const bool is_cut = line.continues || (is_at_gap_ && line.has_cursor);
  if (options_.whole_lines ? !is_cut : !line.continues || has_doubled) look(long_line_, line);
  if (line.continues) {
    long_line_.append(settled.text);
  } else if (size != 0) {
    long_line_ = {};
  }
}

}  // namespace perdix::output
