#pragma once

#include <map>
#include <string>

namespace perdix::job {

/// The colours that a job is told of. Each is named as in its query: `10` for the foreground, `11` for the background,
/// `12` for the cursor, and `4;N` for one of the 256.
class Palette {
 public:
  using Colours = std::map<std::string, std::string>;

  /// Its default background is the one that COLORFGBG names.
  static Palette from_environment();
  static bool is_name(std::string_view name);

  /// Takes what a terminal has said, except what is no colour. False if that was nothing new.
  bool learn(const Colours& colours);
  const Colours& learnt() const { return learnt_; }

  /// As `rgb:RRRR/GGGG/BBBB`. What no terminal has said is as in xterm, and by default on black.
  std::string colour(const std::string& name) const;
  bool is_dark() const;

 private:
  std::string learnt_or(const std::string& name, const std::string& otherwise) const;
  std::string background() const;

  Colours learnt_;
  unsigned background_index_ = 0;
};

}  // namespace perdix::job
