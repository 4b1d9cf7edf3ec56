#include "terminal/merged_view.hpp"

#include <algorithm>
#include <utility>

#include "terminal/footer.hpp"
#include "terminal/label.hpp"
#include "text/sanitizer.hpp"

namespace perdix::terminal {

// What a stream needs only between its first write and its end.
struct MergedView::Live {
  // Finished lines are written at once, so the cursor reaches none.
  explicit Live(Transcriber::Sink sink) : transcriber(std::move(sink), {.reach = 0}) {}

  Transcriber transcriber;
  Role role = Role::none;
  std::optional<std::list<StreamId>::iterator> place;  // In `unfinished_`.
};

struct MergedView::Stream {
  Name name;
  std::size_t number;  // In the order of adding.
  std::unique_ptr<Live> live;
};

MergedView::MergedView(Options options) : options_(options) {}

MergedView::~MergedView() = default;

MergedView::Stream MergedView::make_stream(std::string_view name) {
  Stream stream{Name::as_prefix(name), added_++, nullptr};
  const std::size_t columns = std::min(stream.name.columns(), kMaxNamePadding);
  if (columns > name_columns_) {
    name_columns_ = columns;
    footer_stale_ = true;
  }
  return stream;
}

MergedView::StreamId MergedView::add_stream(std::string_view name) {
  streams_.push_back(make_stream(name));
  return streams_.size() - 1;
}

void MergedView::replace_stream(StreamId id, std::string_view name) {
  end_stream(id);
  streams_[id] = make_stream(name);
}

void MergedView::write(StreamId id, std::string_view bytes, Level level, Role role, std::uint64_t time) {
  if (bytes.empty()) return;
  if (!streams_.at(id).live) start(id);
  Live& live = *streams_[id].live;
  if (role != live.role) {
    live.transcriber.break_line();
    live.role = role;
  }
  last_time_ = time;
  live.transcriber.set_stamp({.time = time});
  live.transcriber.feed(bytes, level);
  track_unfinished(id);
}

void MergedView::show_names(bool shows) {
  shows_names_ = shows;
  footer_stale_ = true;
}

void MergedView::note(StreamId id, std::string_view message) {
  const Stream& stream = streams_.at(id);
  if (stream.live) {
    stream.live->transcriber.break_line();
    track_unfinished(id);
  }
  if (options_.timestamps) finished_.append(time_label(last_time_).size(), ' ');
  stream.name.append_to(finished_, name_columns_, own_colours());
  finished_ += kNoteSeparator;
  append_remark(text::printable(message), own_colours(), finished_);
  finished_ += line_end();
}

void MergedView::end_stream(StreamId id) {
  Stream& stream = streams_.at(id);
  if (!stream.live) return;
  stream.live->transcriber.finish();
  track_unfinished(id);
  stream.live.reset();
}

bool MergedView::is_live(StreamId id) const { return streams_.at(id).live != nullptr; }

void MergedView::visit(StreamId id, const std::function<void(Transcriber&, Role&)>& visitor) {
  const bool is_new = !is_live(id);
  if (is_new) start(id);
  visitor(streams_[id].live->transcriber, streams_[id].live->role);
  if (is_new) track_unfinished(id);
}

void MergedView::resize(Size size) {
  if (!options_.screen || *options_.screen == size) return;
  options_.screen = size;
  footer_stale_ = true;
  resized_ = true;
}

void MergedView::render(std::string& out) {
  if (finished_.empty() && !footer_stale_) return;
  std::string footer = footer_stale_ ? draw_footer() : footer_;
  // After a resize the terminal may have cut or wrapped even a footer that would be drawn the same.
  if (!finished_.empty() || resized_ || footer != footer_) {
    if (!footer_.empty()) out += Footer::kErase;
    out += finished_;
    out += footer;
  }
  finished_.clear();
  footer_ = std::move(footer);
  footer_stale_ = false;
  resized_ = false;
}

void MergedView::finish(std::string& out) {
  for (StreamId id = 0; id < streams_.size(); ++id) end_stream(id);
  render(out);
}

void MergedView::leave(std::string& out) {
  if (!std::exchange(footer_, {}).empty()) out += Footer::kErase;
  footer_stale_ = true;
}

void MergedView::start(StreamId id) {
  streams_[id].live = std::make_unique<Live>([this, id](const Written& line) {
    const Level level = line.note.level;
    const Stream& stream = streams_[id];
    append_remark(time_of(line.note), own_colours(), finished_);
    if (shows_names_) {
      stream.name.append_to(finished_, name_columns_, own_colours());
      finished_ += kTextSeparator;
      append_tags(level, stream.live->role, own_colours(), finished_);
    }
    // On a screen the name shifts the text against the tab stops, so there we expand tabs ourselves.
    const text::Line::Format format{.styled = !options_.screen || options_.colour,
                                    .keep_tabs = !options_.screen,
                                    .fallback = own_colours() && shows_names_ ? text_colour(level) : text::Colour{}};
    line.cells.append_to(finished_, format, {0, line.columns});
    finished_ += line_end();
  });
}

void MergedView::track_unfinished(StreamId id) {
  if (!options_.screen) return;
  Live& live = *streams_[id].live;
  const bool unfinished = !live.transcriber.unfinished().cells.empty();
  footer_stale_ = footer_stale_ || unfinished || live.place;
  if (unfinished && live.place) {
    unfinished_.splice(unfinished_.begin(), unfinished_, *live.place);
  } else if (unfinished) {
    live.place = unfinished_.insert(unfinished_.begin(), id);
  } else if (live.place) {
    unfinished_.erase(*live.place);
    live.place.reset();
  }
}

std::string MergedView::time_of(const RowNote& note) const {
  if (!options_.timestamps) return {};
  const std::uint64_t drawn = note.stamp.time;
  return time_label(drawn != 0 ? drawn : last_time_);
}

// Shows the streams written last, in the order they were added, so that rows keep their places as they grow.
std::string MergedView::draw_footer() const {
  if (!options_.screen) return {};
  const Footer footer(*options_.screen, name_columns_, options_.colour);
  std::vector<StreamId> shown(footer.room_for(unfinished_.size()));
  std::copy_n(unfinished_.begin(), shown.size(), shown.begin());
  std::ranges::sort(shown, {}, [this](StreamId id) { return streams_[id].number; });
  std::vector<UnfinishedLine> lines;
  for (const StreamId id : shown) {
    const auto& [name, number, live] = streams_[id];
    UnfinishedLine line{nullptr, &live->transcriber.unfinished().cells, Level::info, Role::none,
                        time_of(live->transcriber.unfinished().note)};
    if (shows_names_) {
      line.name = &name;
      line.level = live->transcriber.unfinished().note.level;
      line.role = live->role;
    }
    lines.push_back(std::move(line));
  }
  return footer.draw(lines, unfinished_.size());
}

}  // namespace perdix::terminal
