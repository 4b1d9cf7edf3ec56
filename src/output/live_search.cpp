#include "output/live_search.hpp"

#include <bit>

#include "output/output.hpp"

namespace perdix::output {

void LiveSearch::add(std::size_t /*stream*/, const streams::Info& info) {
  title_ = info.title();
  transcript_.set_columns(info.checkpoint ? info.checkpoint->columns : 0);
}

void LiveSearch::gap(std::size_t /*stream*/, const streams::Gap& gap) {
  complain(title_ + ": " + describe(gap));
  transcript_.break_line();
}

void LiveSearch::look_at_drafts() {
  const Spool none;
  bool is_first = true;
  transcript_.page.look(transcript_.builder.draft(), [&](std::string_view line) {
    look(std::exchange(is_first, false) ? long_line_ : none, line, false);
  });
}

/// The last byte of a line that goes on is only there for `$` and `\b` to look at.
void LiveSearch::look(const Spool& before, std::string_view text, bool continues) {
  if (found_) return;
  before.look(text, [&](std::string_view line) {
    if (const auto match = regex_.find(line, 0, line.size() - (continues ? 1 : 0))) {
      found_ = line.substr(match->begin, match->end - match->begin);
    }
  });
}

/// A line that goes on is searched each time that it has doubled, so the work stays in proportion to it.
void LiveSearch::settle(const text::Page::Settled& line) {
  const detail::u64 size = long_line_.size();
  if (!line.continues || std::bit_width(size + line.text.size()) != std::bit_width(size)) {
    look(long_line_, line.text, line.continues);
  }
  if (line.continues) {
    long_line_.append(line.text);
  } else if (size != 0) {
    long_line_ = {};
  }
}

}  // namespace perdix::output
