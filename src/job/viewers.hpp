#pragma once

#include <list>
#include <memory>
#include <optional>

#include "job/control.hpp"
#include "job/scanner.hpp"
#include "os/clock.hpp"

namespace perdix::job {

/// The viewers that may type into a job. Through them it has a size, the focus, colours and a clipboard. None is ever
/// waited for, except that an answer to the job waits half a second at most for what only a viewer knows.
class Viewers {
 public:
  struct Launcher {
    bool will_view = false;  // It is about to join, and the job's first queries wait for it.
    Palette palette;
  };

  Viewers(Control& control, Scanner& scanner, const Launcher& launcher);

  /// The viewer joins if it is new, and becomes the active one.
  void on_resize(PeerId peer, terminal::Size size);
  /// A viewer becomes the active one. `send` and a piped `run` are no viewers.
  void on_keys(PeerId peer);
  void on_focus(PeerId peer, bool has_focus);
  void on_colours(PeerId peer, const Palette::Colours& colours);
  void on_leave(PeerId peer);

  /// The active viewer's.
  std::optional<terminal::Size> size() const;

  /// Whether this output answers a key, and so goes straight to the viewer who typed it.
  bool is_echo(std::string_view bytes) const;
  /// Takes all output, which begins `at` this byte of the stream.
  void echo(detail::u64 at, std::string_view bytes);

  /// Passes on the job's yanks and its queries for colours. Returns what the terminal now types by itself.
  std::string serve();
  /// When `serve` is due even if nothing happens.
  os::Timeout timeout() const;
  /// After the job's exit: gives a last yank a moment to get out.
  void finish();

 private:
  struct Viewer {
    PeerId peer;
    terminal::Size size;
    bool reports_focus = false;
    std::optional<bool> has_focus;
    bool owes_colours = false;
    std::shared_ptr<const std::string> yank;  // The latest, until its socket has taken what came before.
  };

  Viewer* find(PeerId peer);
  void activate(PeerId peer);
  void serve_yanks();
  void serve_colours();
  void supply_colours(const Palette::Colours& told);
  std::string focus_event();

  Control& control_;
  Scanner& scanner_;
  std::list<Viewer> viewers_;  // The last to resize or type comes first.
  bool expects_one_;

  int echoes_left_ = 0;  // For the active viewer's last keys.

  Palette palette_;
  bool has_new_viewer_ = false;
  std::optional<os::Clock::time_point> colours_due_;  // While the job's answers wait.
  PeerId asked_ = 0;

  std::optional<bool> told_focus_;
  std::optional<os::Clock::time_point> focus_due_;  // While the job has yet to be told.
};

}  // namespace perdix::job
