#include "output/stored_lines.hpp"

#include <deque>

#include "cursors/packing.hpp"

namespace perdix::output {
namespace {

// The two stages, and the classes that their layouts stand for. What is not needed again is read into locals.
constexpr std::string_view kStoredLine = "line#3917063448";
constexpr std::string_view kStoredPage = "page#2636978197";

struct StoredDraft {
  text::Line line;
  Level level = Level::info;

  template <class Coder>
  void serialize(Coder& coder) {
    bool overdrawn = false;
    coder(line, level, overdrawn);
  }
};

struct StoredSavedCursor {
  template <class Coder>
  void serialize(Coder& coder) {
    std::size_t number = 0;
    text::Style style;
    bool flag = false;
    coder(number, style, number, number, flag, flag);
  }
};

struct StoredAside {
  std::string text;

  template <class Coder>
  void serialize(Coder& coder) {
    std::size_t number = 0;
    bool flag = false;
    coder(number, number, text, flag);
  }
};

struct StoredBuilder {
  text::EscapeParser parser;
  StoredDraft draft;
  text::Style style;
  std::size_t cursor = 0;
  std::size_t columns = 0;
  std::optional<StoredAside> aside;

  template <class Coder>
  void serialize(Coder& coder) {
    std::size_t number = 0;
    bool flag = false;
    std::optional<StoredSavedCursor> saved;
    Level level = Level::info;
    coder(parser, draft, style, cursor, columns, number, flag, flag, flag, saved, aside, level, flag, flag);
  }
};

struct StoredRow {
  StoredDraft draft;
  bool stand_in = false;

  template <class Coder>
  void serialize(Coder& coder) {
    std::optional<std::uint64_t> turn;
    terminal::RowNote::Time touched;
    bool revisited = false;
    coder(draft, turn, touched, revisited, stand_in);
  }
};

void redraw(const StoredDraft& draft, std::string_view after, terminal::Transcriber& transcriber) {
  std::string bytes;
  draft.line.append_to(bytes, {.styled = true, .keep_tabs = true}, {});
  transcriber.feed(bytes.append(after), draft.level);
}

/// The cursor is at the end of a line, so many rows below the builder's last.
void put_cursor_back(const StoredBuilder& builder, std::size_t rows_below, terminal::Transcriber& transcriber) {
  const std::size_t width = builder.columns != 0 ? builder.columns : terminal::Screen::kEndless;
  const std::size_t end = builder.draft.line.columns();
  std::string bytes;
  if (rows_below != 0 || builder.cursor != end) {
    const std::size_t last_row = builder.draft.line.wrap(width).size() - 1;
    const std::size_t up = rows_below + last_row - std::min(last_row, builder.cursor / width);
    if (up != 0) bytes += "\x1b[" + std::to_string(up) + "A";
    bytes += "\x1b[" + std::to_string((builder.cursor % width) + 1) + "G";
  }
  text::append_style_change({}, builder.style, bytes);
  transcriber.feed(bytes + (builder.aside ? builder.aside->text : "") + builder.parser.unfinished(),
                   builder.draft.level);
}

}  // namespace

bool redraw_stored_line(std::vector<cursors::Held>& held, terminal::Transcriber& transcriber, Role& role) {
  std::optional<std::string> state = cursors::take_state(held, kStoredLine);
  if (!state) return false;
  StoredBuilder builder;
  cursors::unpack(std::move(*state), builder, role);
  redraw(builder.draft, "", transcriber);
  put_cursor_back(builder, 0, transcriber);
  return true;
}

void redraw_stored_page(std::vector<cursors::Held>& held, terminal::Transcriber& transcriber, Role& role) {
  std::optional<std::string> state = cursors::take_state(held, kStoredPage);
  if (!state) return;
  std::deque<StoredRow> rows;
  std::size_t cursor = 0;
  std::uint64_t turn = 0;
  terminal::RowNote::Time now;
  StoredBuilder builder;
  cursors::unpack(std::move(*state), rows, cursor, turn, now, builder, role);
  std::size_t rows_below = 0;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    const StoredDraft& draft = index == cursor ? builder.draft : rows[index].draft;
    if (index < cursor && rows[index].stand_in && draft.line.empty()) continue;
    redraw(draft, index + 1 < rows.size() ? "\r\n" : "", transcriber);
    if (index > cursor) rows_below += builder.columns != 0 ? draft.line.wrap(builder.columns).size() : 1;
  }
  put_cursor_back(builder, rows_below, transcriber);
}

}  // namespace perdix::output
