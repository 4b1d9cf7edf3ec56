// What stands around a view: the top row, the keys, the prompt and the help page.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "overview/theme.hpp"
#include "terminal/canvas.hpp"

namespace perdix::overview {

enum class View { list, tiles, timeline };

struct Words {
  std::string text;
  text::Style style;
};

struct Hint {
  std::string_view key;
  std::string_view does;
};

/// Returns the column after them.
int write_words(const terminal::Region& row, int column, std::span<const Words> all);

std::vector<Words> view_tabs(View shown);

/// `left`, then at the right end as many of `facts` as fit. The first of those matter most.
void draw_top(const terminal::Region& row, const std::vector<Words>& left, const std::vector<Words>& facts);

/// Where there is little room, it keeps the last two and as many of the first as fit.
void draw_hints(const terminal::Region& row, std::span<const Hint> hints);

/// Returns where the cursor belongs.
terminal::Point draw_prompt(const terminal::Region& row, std::string_view question, std::string_view typed);

void draw_centred(const terminal::Region& region, std::string_view words, const text::Style& style = theme::kFaint);

/// From line `first` on. Returns the line that it began with, which is earlier if that fills the page.
int draw_help(const terminal::Region& region, int first, std::string_view detach_key, std::string_view scroll_key);

}  // namespace perdix::overview
