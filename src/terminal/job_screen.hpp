#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "streams/stream.hpp"
#include "terminal/canvas.hpp"
#include "terminal/screen.hpp"

namespace perdix::terminal {

/// A job's screen, from the events of a Read with `screens`. Bytes count only once a checkpoint has said what they
/// mean.
class JobScreen {
 public:
  void checkpoint(const streams::Checkpoint& checkpoint);
  void feed(std::string_view bytes);
  /// The cells stay, as the best guess at what the missing bytes left, and the next checkpoint puts the rest right.
  /// Bytes are drawn meanwhile: after a gap in history itself, a quiet job may never write that checkpoint.
  void gap();
  void keep_links_in(Links& links) { screen_->keep_links_in(links); }

  /// Whether any checkpoint has come. Until then the screen is blank.
  bool has_begun() const { return has_begun_; }
  /// Whether it has had every byte since the latest checkpoint's origin. Otherwise cells may be missing or stale.
  bool is_exact() const { return start_ && *start_ <= origin_; }
  /// That origin, and how far into the stream's bytes it has been fed.
  streams::u64 origin() const { return origin_; }
  streams::u64 position() const { return position_; }

  const Screen& screen() const { return *screen_; }
  std::string text() const { return screen_->text(); }

  /// Until the next call, it draws the screen as it is now, with its lines wrapped at this width if they are wider.
  void wrap_at(int columns);
  /// Fills `area` and draws nothing outside it. Of a larger screen it shows the left part, and the rows around the
  /// cursor or the last text.
  void draw(Canvas& canvas, Rect area) const;
  /// The same for a canvas that is as the last `redraw` left it, unless `all` says otherwise. Returns the rows drawn.
  Rect redraw(Canvas& canvas, Rect area, bool all);
  /// Where `draw` puts the cursor, unless that is hidden or cut off.
  std::optional<Point> cursor(Rect area) const;

 private:
  const Screen& shown() const { return narrowed_ ? *narrowed_ : *screen_; }
  int first_shown(int rows) const;
  void draw_from(int first, Canvas& canvas, Rect area) const;

  std::unique_ptr<Screen> screen_ = std::make_unique<Screen>(Screen::kSmallest);
  std::optional<Screen> narrowed_;
  bool has_begun_ = false;
  int redrawn_from_ = -1;  // The first row that the last `redraw` showed.
  Size redrawn_size_{};
  std::optional<streams::u64> start_;  // Where the unbroken replay began.
  streams::u64 origin_ = 0;
  streams::u64 position_ = 0;
};

}  // namespace perdix::terminal
