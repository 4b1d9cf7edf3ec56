#include "terminal/footer.hpp"

#include <algorithm>
#include <vector>

#include "text/width.hpp"

namespace perdix::terminal {
namespace {

constexpr Size kUnknownScreen{80, 24};

// On a narrow screen the time, the tags and then the name give way to this much text.
constexpr std::size_t kMinTextColumns = 6;

// A terminal may draw an emoji wider than we count it. With wrapping off, that cannot add a row.
constexpr std::string_view kWrapOff = "\x1b[?7l";
constexpr std::string_view kWrapOn = "\x1b[?7h";

// With wrapping off the cursor sticks in the last column, and tmux then puts a combining mark on the wrong cell.
constexpr std::size_t kUnusedColumns = 1;

std::size_t known_or(int length, int otherwise) { return static_cast<std::size_t>(length > 0 ? length : otherwise); }

}  // namespace

struct Footer::Layout {
  std::string name;  // After the time, and with its padding and separator.
  std::string tags;
  std::size_t tags_columns = 0;
  std::vector<text::Line::Range> rows;
  std::size_t shown = 0;
};

Footer::Footer(Size screen, std::size_t name_columns, bool colour)
    : columns_(known_or(screen.columns, kUnknownScreen.columns) - kUnusedColumns),
      rows_(columns_ < 2 ? 0 : known_or(screen.rows, kUnknownScreen.rows) * 3 / 4),
      name_columns_(name_columns),
      colour_(colour) {}

std::size_t Footer::room_for(std::size_t count) const {
  return count <= rows_ ? count : std::max<std::size_t>(rows_, 1) - 1;
}

Footer::Layout Footer::lay_out(const UnfinishedLine& unfinished) const {
  Layout layout;
  std::size_t room = columns_;
  if (unfinished.name != nullptr) {
    const std::size_t name_columns = std::min(std::max(name_columns_, unfinished.name->columns()), columns_ / 2);
    if (room >= name_columns + kTextSeparator.size() + kMinTextColumns) {
      unfinished.name->shortened(name_columns).append_to(layout.name, name_columns, colour_);
      layout.name += kTextSeparator;
      room -= name_columns + kTextSeparator.size();
    }
  }
  if (const std::size_t tags = tags_columns(unfinished.level, unfinished.role); room >= tags + kMinTextColumns) {
    append_tags(unfinished.level, unfinished.role, colour_, layout.tags);
    layout.tags_columns = tags;
    room -= tags;
  }
  if (room >= unfinished.time.size() + kMinTextColumns) {
    std::string time;
    append_remark(unfinished.time, colour_, time);
    layout.name.insert(0, time);
    room -= unfinished.time.size();
  }
  layout.rows = unfinished.line->wrap(room);
  return layout;
}

std::string Footer::draw(std::span<const UnfinishedLine> lines, std::size_t count) const {
  if (count == 0 || rows_ == 0) return {};
  std::vector<Layout> layouts;
  layouts.reserve(lines.size());
  for (const UnfinishedLine& line : lines) layouts.push_back(lay_out(line));

  // Rows are dealt out in rounds, so what a short line does not need goes to the long ones.
  const std::size_t hidden = count - lines.size();
  std::size_t height = hidden > 0 ? 1 : 0;
  for (std::size_t round = 0; round < rows_ && height < rows_; ++round) {
    for (Layout& layout : layouts) {
      if (layout.shown == layout.rows.size() || height == rows_) continue;
      ++layout.shown;
      ++height;
    }
  }

  std::string out(kWrapOff);
  for (std::size_t i = 0; i < lines.size(); ++i) {
    Layout& layout = layouts[i];
    const text::Line::Format format{.styled = colour_, .fallback = text_colour(lines[i].level)};
    for (const text::Line::Range row : std::span(layout.rows).last(layout.shown)) {
      out += layout.name;
      out += layout.tags;
      layout.tags.assign(layout.tags_columns, ' ');
      lines[i].line->append_to(out, format, row);
      out += "\r\n";
    }
  }
  if (hidden > 0) {
    append_remark(text::keep_start("+" + std::to_string(hidden) + " more", columns_), colour_, out);
    out += "\r\n";
  }
  out.pop_back();  // The last row ends in a bare `\r`.
  if (height > 1) out += "\x1b[" + std::to_string(height - 1) + "A";
  out += kWrapOn;
  return out;
}

}  // namespace perdix::terminal
