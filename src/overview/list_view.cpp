#include <algorithm>

#include "overview/sparkline.hpp"
#include "overview/stream_views.hpp"
#include "overview/theme.hpp"
#include "overview/wording.hpp"

namespace perdix::overview {
namespace {

using terminal::Region;

constexpr int kNarrowestColumn = 40;
constexpr int kRoomyColumn = 64;
constexpr int kNameColumn = 2;  // After the selection's mark and the flag.
constexpr int kNumberColumns = 4;
constexpr int kPaceColumns = 5;
constexpr int kMinPreviewRows = 3;
constexpr int kShortestLastLine = 10;
constexpr int kLongestLabel = 16;
constexpr int kUsualSparkline = 8;
constexpr int kLongestSparkline = 32;

/// The widths of a row's fields.
struct Fields {
  bool brief;
  int gap;
  std::size_t hidden = 0;  // The bytes of a group that all names share, and that there is no room for.
  int name = 4;
  int state = 4;
  int unread = 3;
  bool has_bytes = false;  // Whether some streams are of each kind.
  bool has_tokens = false;
  bool has_quiet = false;   // In a narrow column, a long pause takes the place of `live` instead.
  std::string_view metric;  // The head of the metrics' field. Empty if there is no such field.
  int label = 0;            // 0 if the head names the metric of every row.
  int cells = 0;

  int metric_columns() const { return (label > 0 ? label + 1 : 0) + kValueColumns + (cells > 0 ? cells + 1 : 0); }
};

/// The metrics' field takes what the others leave. In a narrow column it displaces the rate and the last line.
void fit_metrics(std::span<const Stream* const> streams, int columns, Fields& fields) {
  bool is_mixed = false;
  int label = 0;
  for (const Stream* stream : streams) {
    if (stream->trend.empty()) continue;
    is_mixed = is_mixed || (!fields.metric.empty() && fields.metric != stream->trend.label());
    fields.metric = stream->trend.label();
    label = std::max(label, columns_of(fields.metric));
  }
  if (fields.metric.empty()) return;
  if (fields.brief) fields.has_bytes = false;
  const int paces = (!fields.has_tokens ? 0 : fields.brief ? 1 : 2) + (fields.has_quiet ? 1 : 0);
  int room = columns - kNameColumn - fields.name - fields.state - fields.unread - (3 * fields.gap) -
             (fields.has_bytes ? kNumberColumns + fields.gap : 0) - (paces * (kPaceColumns + fields.gap));
  if (room < kValueColumns) {
    fields.metric = {};  // Half a number would mislead.
    return;
  }
  if (is_mixed) {
    fields.metric = "METRIC";
    fields.label = std::min({label, kLongestLabel, room / 4, std::max(room - kValueColumns - 1, 0)});
  }
  room -= fields.metric_columns() + 1;
  fields.cells = std::clamp(room / 3, kUsualSparkline, kLongestSparkline);
  if (room - fields.cells - fields.gap < kShortestLastLine) fields.cells = room >= kShortestSparkline ? room : 0;
}

Fields fields_for(std::span<const Stream* const> streams, int columns) {
  const bool brief = columns < kRoomyColumn;
  Fields fields{.brief = brief, .gap = brief ? 1 : 2, .state = brief ? 4 : 6, .unread = brief ? 3 : 5};
  std::vector<std::string_view> names;
  for (const Stream* stream : streams) {
    names.emplace_back(stream->source->title);
    fields.name = std::max(fields.name, columns_of(names.back()));
    fields.state = std::max(fields.state, columns_of(state_text(stream->info, brief)));
    fields.unread = std::max(fields.unread, columns_of(unread_text(*stream)));
    (token_pace(stream->info) ? fields.has_tokens : fields.has_bytes) = true;
    fields.has_quiet = fields.has_quiet || (!brief && stream->quiet_since());
  }
  const int most = std::max(columns / 3, std::min(columns - kNameColumn, 10));
  if (fields.name > most) {
    fields.hidden = shared_group(names);
    fields.name = std::clamp(fields.name - columns_of(names[0].substr(0, fields.hidden)), std::min(4, most), most);
  }
  fields.name = std::max(fields.name, 1);
  fit_metrics(streams, columns, fields);
  return fields;
}

/// Writes fields one after another.
class FieldWriter {
 public:
  FieldWriter(const Region& row, int gap, int column = kNameColumn) : row_(row), gap_(gap), column_(column) {}

  void left(std::string_view text, int columns, const text::Style& style) {
    row_.part({column_, 0, columns, 1}).write(0, text, style);
    column_ += columns + gap_;
  }
  void right(std::string_view text, int columns, const text::Style& style) {
    row_.write(column_ + columns - columns_of(text), text, style);
    column_ += columns + gap_;
  }
  /// Faint if there is none.
  void figure(std::string_view text, int columns) { right(text, columns, text == "-" ? theme::kFaint : text::Style{}); }
  Region take(int columns) {
    const Region field = row_.part({column_, 0, columns, 1});
    column_ += columns + gap_;
    return field;
  }
  Region rest() const { return row_.from(column_); }

 private:
  Region row_;
  int gap_;
  int column_;
};

void draw_heads(const Region& row, const Fields& fields, std::string_view group) {
  FieldWriter writer(row, fields.gap);
  writer.left(group.empty() ? "NAME" : shortened(group, fields.name), fields.name, theme::kFaint);
  writer.left(fields.brief ? "STAT" : "STATE", fields.state, theme::kFaint);
  if (fields.has_bytes) writer.right("B/s", kNumberColumns, theme::kFaint);
  if (fields.has_tokens) writer.right(kTokenRateHead, kPaceColumns, theme::kFaint);
  if (fields.has_tokens && !fields.brief) writer.right(kFirstTokenHead, kPaceColumns, theme::kFaint);
  if (fields.has_quiet) writer.right(kQuietHead, kPaceColumns, theme::kFaint);
  writer.right("NEW", fields.unread, theme::kFaint);
  if (!fields.metric.empty()) {
    const std::string head = shortened(fields.metric, fields.metric_columns());
    const int indent = fields.label > 0 ? 0 : std::max(kValueColumns - columns_of(head), 0);
    writer.take(fields.metric_columns()).write(indent, head, theme::kFaint);
  }
  writer.rest().write(0, "LAST LINE", theme::kFaint);
}

void draw_metric(const Region& field, const Fields& fields, const Trend& trend) {
  FieldWriter writer(field, 1, 0);
  if (fields.label > 0) writer.left(shortened(trend.label(), fields.label), fields.label, theme::kFaint);
  if (trend.empty()) return writer.figure("-", kValueColumns);
  writer.right(value_text(trend.latest()), kValueColumns, value_style(trend.latest()));
  write_words(writer.rest(), 0, sparkline(trend, fields.cells));
}

void draw_row(const Region& row, const Fields& fields, const Stream& stream, const Scene& scene, bool selected) {
  const Look& look = scene.look;
  if (selected) {
    row.write(0, "›", theme::kKey);
    row.part({kNameColumn, 0, fields.name, 1}).fill(" ", theme::kSelected);
  }
  if (stream.info.attention) row.write(1, "!", theme::kAttention);
  const std::string& title = stream.source->title;
  const text::Style plain = stream.info.attention ? theme::kNotice : name_style(*stream.source);
  const text::Style unselected = look.search.find(title).empty() ? plain : theme::kFound;
  FieldWriter writer(row, fields.gap);
  writer.left(shortened(std::string_view(title).substr(fields.hidden), fields.name), fields.name,
              selected ? theme::kSelected : unselected);
  const std::string long_quiet = long_quiet_text(stream, scene.now);
  if (fields.brief && !long_quiet.empty() && !stream.info.silent_since) {
    writer.left(long_quiet, fields.state, {});
  } else {
    writer.left(state_text(stream.info, fields.brief), fields.state, state_style(stream));
  }
  const double rate = stream.meter.rate();
  if (fields.has_bytes) writer.figure(rate > 0 ? short_number(rate) : "-", kNumberColumns);
  if (fields.has_tokens) writer.figure(token_rate_text(stream.info), kPaceColumns);
  if (fields.has_tokens && !fields.brief) writer.figure(first_token_text(stream.info), kPaceColumns);
  if (const std::optional<Time> since = stream.quiet_since(); fields.has_quiet) {
    writer.right(since ? quiet_text(*since, scene.now) : "-", kPaceColumns,
                 long_quiet.empty() ? theme::kFaint : text::Style{});
  }
  const std::string unread = unread_text(stream);
  writer.right(unread.empty() ? "-" : unread, fields.unread, unread.empty() ? theme::kFaint : unread_style(stream));
  if (!fields.metric.empty() && !(fields.brief && stream.trend.empty())) {
    draw_metric(writer.take(fields.metric_columns()), fields, stream.trend);
  }
  if (const std::string call = call_text(stream); !call.empty()) {
    const Entry said{.styled = {call, {{0, theme::kNotice}}}};
    LineView(said, look).draw_brief(writer.rest());
  } else if (const Entry* latest = stream.lines.latest()) {
    LineView(*latest, look).draw_brief(writer.rest());
  }
}

struct Shape {
  int heads;
  int room;  // The rows below the heads.
  int across;
  int down;
};

Shape shape_for(terminal::Size size, int count) {
  const int heads = size.rows > 3 ? 1 : 0;
  const int room = std::max(size.rows - heads, 1);
  const int across = std::clamp((count + room - 1) / room, 1, std::max(size.columns / kNarrowestColumn, 1));
  return {heads, room, across, std::clamp((count + across - 1) / across, 1, room)};
}

}  // namespace

Grid list_grid(terminal::Size size, int count) {
  const Shape shape = shape_for(size, count);
  return {.down = 1,
          .across = count > shape.down ? shape.down : 0,
          .page = shape.across * shape.down,
          .has_quiet_column = size.columns / shape.across >= kRoomyColumn};
}

void draw_list(const Region& region, const Scene& scene) {
  const int count = static_cast<int>(scene.streams.size());
  const auto [heads, room, across, down] = shape_for({region.columns(), region.rows()}, count);
  const int page = std::max(across * down, 1);
  const int first = scene.selected / page * page;
  const auto shown = scene.streams.subspan(first, std::min(page, count - first));
  const int width = region.columns() / across;
  const Fields fields = fields_for(shown, width);

  for (int i = 0; i < page && first + i < count; ++i) {
    const Region column = region.part({i / down * width, 0, width, heads + down});
    if (i % down == 0) {
      if (i > 0) column.part({0, 0, 1, column.rows()}).fill("│", theme::kFaint);
      if (heads > 0) draw_heads(column, fields, std::string_view(shown[0]->source->title).substr(0, fields.hidden));
    }
    draw_row(column.row(heads + (i % down)), fields, *shown[i], scene, first + i == scene.selected);
  }
  if (room - down >= kMinPreviewRows) {
    draw_tile(region.part({0, heads + down, region.columns(), room - down}), scene, *scene.streams[scene.selected],
              false);
  }
}

}  // namespace perdix::overview
