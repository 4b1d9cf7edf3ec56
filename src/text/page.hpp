#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include <perdix/level.hpp>
#include "text/sheet.hpp"

namespace perdix::text {

/// How many lines above the cursor are held for a cursor-up. It is more than any usual screen has.
inline constexpr std::size_t kReachLines = 200;

/// How long a follower holds a line that is left alone: an ordinary one, and one that a cursor-up has reached.
inline constexpr std::chrono::milliseconds kOrdinaryRest{250};
inline constexpr std::chrono::milliseconds kRevisitedRest{5000};

/// Holds the lines around a LineBuilder's cursor for as long as a cursor-up may redraw them, and then gives them out
/// as plain text. What is drawn on a line that has been given out becomes a new line, so no text is lost.
class Page final : public Sheet {
 public:
  using Time = std::chrono::steady_clock::time_point;

  struct Settled {
    std::string_view text;
    Level level;
    std::uint64_t turn;  // In which the line was first finished.
    bool continues;      // It is a piece of a line that is too long to hold.
    Stamp stamp;
  };
  using Sink = std::function<void(const Settled&)>;

  /// The first finished line that is held.
  struct Oldest {
    std::uint64_t turn;
    bool revisited;
    std::optional<Time> due;  // Nothing while the cursor is on it.
  };

  explicit Page(Sink sink);

  /// Dates what is drawn from here on. Turns let the caller keep the lines of several pages in order.
  void begin_turn(std::uint64_t turn, Time now);
  std::optional<Oldest> oldest() const;
  /// Shows the text of each line that is held, from the top. `draft` is the cursor's.
  void look(const Draft& draft, const std::function<void(std::string_view)>& visit);
  /// Gives out the lines above the cursor that have rested for long enough.
  void settle_rested(Time now);
  /// Gives out the lines above the cursor, as far as the first that a cursor-up has reached.
  void settle_ordinary();
  /// Moves its times onto another clock, which is this much ahead. None will be later than `now`.
  void redate(Time::duration ahead, Time now);

  template <class Coder>
  void serialize(Coder& coder) {
    coder(rows_, cursor_, turn_, now_);
  }

  void newline(Draft& draft) override;
  bool up(Draft& draft) override;
  bool down(Draft& draft, std::size_t count) override;
  void insert_below(Draft below) override;
  Line take_below() override;
  /// Gives out the cursor's line, which is full, as a piece.
  void overflow(Draft& draft) override;
  /// Gives out everything.
  void close(Draft& draft) override;
  void erase_below() override;

 private:
  struct Row {
    Draft draft;
    std::optional<std::uint64_t> turn;  // Nothing until it is finished.
    Time touched;
    bool revisited = false;
    bool stand_in = false;  // For a line that is out of reach. It counts only if it is drawn on.

    Time due() const { return touched + (revisited ? kRevisitedRest : kOrdinaryRest); }

    template <class Coder>
    void serialize(Coder& coder) {
      coder(draft, turn, touched, revisited, stand_in);
    }
  };

  void enter(Draft& draft);
  void settle_first();
  std::string_view text_of(const Draft& draft);

  Sink sink_;
  std::deque<Row> rows_;  // Never empty: the cursor's row is there, though its draft is with the builder.
  std::size_t cursor_ = 0;
  std::uint64_t turn_ = 0;
  Time now_;
  std::string text_;
};

}  // namespace perdix::text
