#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <perdix/level.hpp>
#include "terminal/size.hpp"
#include "terminal/transcriber.hpp"

namespace perdix::terminal {

/// Several streams merged, each line under its stream's name and in its own colours:
///
///     train | warning: loss is 9.80
///     agent | assistant: The answer
///     train * 12 records dropped
///
/// On a screen, finished lines scroll and unfinished ones grow in a footer below them. Elsewhere only finished lines
/// are written. Between renders the terminal's modes and colours are as they were found.
class MergedView {
 public:
  struct Options {
    std::optional<Size> screen;  // The output is a terminal of this size. One that reports 0 is taken as 80x24.
    bool colour = false;         // For a screen. Other output keeps the streams' colours and gets none of ours.
    bool timestamps = false;     // Each line starts with the time of the last record that drew on it.
  };
  using StreamId = std::size_t;

  explicit MergedView(Options options);
  ~MergedView();
  MergedView(const MergedView&) = delete;
  MergedView& operator=(const MergedView&) = delete;

  /// Ids count up from 0.
  StreamId add_stream(std::string_view name);
  /// Ends the stream, and adds another under its id.
  void replace_stream(StreamId id, std::string_view name);

  /// One record, or a piece of one.
  void write(StreamId id, std::string_view bytes, Level level, Role role, std::uint64_t time = 0);

  /// Without names, lines have no tags either, as suits a stream on its own. It starts with them.
  void show_names(bool shows);

  /// A line of ours under the stream's name. It finishes the stream's unfinished line, to stand where it happened.
  void note(StreamId id, std::string_view message);

  /// Finishes the stream's unfinished line and frees its state. A later write starts afresh.
  void end_stream(StreamId id);

  /// Whether the stream has been written to, and has not ended.
  bool is_live(StreamId id) const;
  /// Shows all that the view knows of the stream's text, to be saved or put back.
  void visit(StreamId id, const std::function<void(Transcriber&, Role&)>& visitor);

  /// Does nothing without a screen.
  void resize(Size size);

  /// Appends the bytes that bring the output up to date: none if nothing changed.
  void render(std::string& out);

  /// The size of the finished lines that wait for `render`.
  std::size_t pending_bytes() const { return finished_.size(); }

  /// Ends every stream and renders, which leaves no footer.
  void finish(std::string& out);
  /// Takes the footer off the screen, but finishes no line.
  void leave(std::string& out);

 private:
  struct Stream;
  struct Live;

  Stream make_stream(std::string_view name);
  void start(StreamId id);
  void track_unfinished(StreamId id);
  std::string time_of(const RowNote& note) const;
  std::string draw_footer() const;
  bool own_colours() const { return options_.screen && options_.colour; }
  std::string_view line_end() const { return options_.screen ? "\r\n" : "\n"; }

  Options options_;
  std::vector<Stream> streams_;
  std::list<StreamId> unfinished_;  // The streams with an unfinished line, the last written first.
  std::size_t added_ = 0;
  std::uint64_t last_time_ = 0;
  std::size_t name_columns_ = 0;
  std::string finished_;
  std::string footer_;  // As it was last drawn.
  bool shows_names_ = true;
  bool footer_stale_ = false;
  bool resized_ = false;
};

}  // namespace perdix::terminal
