// The way from a job's screen into its scrollback, and back.
#pragma once

#include <string>
#include <string_view>

#include "os/clock.hpp"
#include "overview/overview.hpp"
#include "text/modes.hpp"
#include "views/console.hpp"
#include "views/lookout.hpp"

namespace perdix::views {

/// Spots the keys that lead from a job's screen to its scrollback. `modes` are the job's, or null if it gets no keys.
class ScrollbackKeys {
 public:
  /// Returns what was typed before such a key. The key and all after it are kept.
  std::string_view take(std::string_view typed, const text::Modes* modes);
  /// Empty until one has come.
  const std::string& kept() const { return kept_; }

  /// "PageUp scrolls back", with a key that does.
  std::string hint(const text::Modes* modes) const;

 private:
  bool leads_there(terminal::Key key, const text::Modes* modes) const;

  terminal::Key scroll_key_ = output::scroll_key();
  terminal::KeyReader reader_;
  os::Clock::time_point typed_at_;
  std::string kept_;
};

/// Shows the job's screen, and its scrollback whenever the user asks for that, until the user leaves. Throws
/// ShowsItself.
void attach_job(Console& console, const client::Location& location, const streams::Info& job,
                const overview::Overview::Options& options, Lookout* lookout = nullptr);

}  // namespace perdix::views
