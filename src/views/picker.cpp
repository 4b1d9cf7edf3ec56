#include "views/picker.hpp"

#include <algorithm>
#include <sstream>

#include "terminal/typing.hpp"
#include "text/width.hpp"
#include "utf8/utf8.hpp"

namespace perdix::views {

using terminal::control;
using terminal::Key;
using terminal::Region;
using text::Style;

namespace {

constexpr int kMarkColumns = 2;
constexpr int kStateColumns = 10;
constexpr std::string_view kKeys = "Enter beside · C-x below · C-t window · ↑↓ move · Esc close";
constexpr Style kDim{.attributes = Style::dim};

/// A small letter also finds its capital.
bool contains(std::string_view name, std::string_view word) {
  const auto is_same = [](char has, char typed) {
    return has == typed || (has >= 'A' && has <= 'Z' && has - 'A' + 'a' == typed);
  };
  return !std::ranges::search(name, word, is_same).empty();
}

void draw_entry(const Picker::Entry& entry, int name_columns, bool is_selected, const Region& row) {
  Style style;
  if (is_selected) style.attributes |= Style::inverse;
  row.fill(" ", style);
  row.write(kMarkColumns + name_columns + 2, entry.state, style);
  const Region rest = row.from(kMarkColumns + name_columns + 2 + kStateColumns);
  rest.write(0, text::keep_start(entry.last_line.value_or(""), std::max(rest.columns(), 1)),
             is_selected ? style : kDim);
  if (entry.attention) {
    style.attributes |= Style::bold;
    row.write(0, "!", style);
  }
  row.write(kMarkColumns, text::keep_end(entry.name, name_columns), style);
}

}  // namespace

Picker::Picker(std::span<const Entry> entries) : entries_(entries) { filter(); }

Picker::Choice Picker::press(Key key) {
  const auto page = static_cast<std::ptrdiff_t>(rows_);
  const auto open = [this](Choice choice) { return matches_.empty() ? Choice::none : choice; };
  if (key == Key{Key::escape} || key == control('c') || key == control('g')) return Choice::nothing;
  if (key == Key{Key::enter} || key == control('v')) return open(Choice::beside);
  if (key == control('x')) return open(Choice::below);
  if (key == control('t')) return open(Choice::window);
  if (key == Key{Key::up} || key == control('p')) move(-1);
  if (key == Key{Key::down} || key == control('n')) move(1);
  if (key == Key{Key::page_up}) move(-page);
  if (key == Key{Key::page_down}) move(page);
  if (key == Key{Key::home}) move(-std::ssize(matches_));
  if (key == Key{Key::end}) move(std::ssize(matches_));
  edit(key);
  return Choice::none;
}

void Picker::edit(Key key) {
  if (key.is_text()) {
    text::append_utf8(key.code, query_);
  } else if (key == control('u')) {
    query_.clear();
  } else if (terminal::is_backspace(key) && !query_.empty()) {
    terminal::erase_last_character(query_);
  } else {
    return;
  }
  filter();
}

void Picker::filter() {
  std::vector<std::string> words;
  std::istringstream query(query_);
  for (std::string word; query >> word;) words.push_back(word);
  matches_.clear();
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    if (std::ranges::all_of(words, [&](const auto& word) { return contains(entries_[i].name, word); })) {
      matches_.push_back(i);
    }
  }
  // Or `agent1` could not be had by its name while `agent10` needs attention.
  const auto exact = std::ranges::find_if(matches_, [this](std::size_t i) { return entries_[i].name == query_; });
  if (exact != matches_.end()) std::rotate(matches_.begin(), exact, exact + 1);
  selected_ = top_ = 0;
}

void Picker::move(std::ptrdiff_t rows) {
  if (matches_.empty()) return;
  selected_ = std::clamp<std::ptrdiff_t>(static_cast<std::ptrdiff_t>(selected_) + rows, 0, std::ssize(matches_) - 1);
}

std::span<const std::size_t> Picker::fit(terminal::Size size) {
  rows_ = std::max(size.rows - 2, 1);
  top_ = std::clamp(top_, selected_ - std::min(selected_, rows_ - 1), selected_);
  return visible();
}

std::span<const std::size_t> Picker::visible() const {
  return std::span(matches_).subspan(top_, std::min(rows_, matches_.size() - top_));
}

terminal::Point Picker::draw(terminal::Canvas& canvas) const {
  const Region all(canvas, canvas.bounds());
  const std::string count = std::to_string(matches_.size()) + "/" + std::to_string(entries_.size());
  const int count_column = all.columns() - static_cast<int>(count.size());
  all.write(count_column, count, kDim);
  const int cursor = all.write(0, "> " + text::keep_end(query_, std::max(count_column - 4, 1)));

  int name_columns = 1;
  for (const std::size_t i : matches_) {
    name_columns = std::max(name_columns, static_cast<int>(text::display_width(entries_[i].name)));
  }
  name_columns = std::min(name_columns, std::max(all.columns() * 3 / 5, 1));
  int row = 1;
  for (const std::size_t i : visible())
    draw_entry(entries_[i], name_columns, &entries_[i] == selected(), all.row(row++));
  if (matches_.empty()) {
    const char* why = entries_.empty() ? "No streams yet: 'perdix run -d -- COMMAND' starts one" : "No name matches";
    all.row(1).write(kMarkColumns, why);
  }
  if (all.rows() > 2) all.row(all.rows() - 1).write(0, kKeys, kDim);
  return {std::min(cursor, all.columns() - 1), 0};
}

}  // namespace perdix::views
