#pragma once

#include <deque>
#include <map>
#include <unordered_map>
#include <vector>

#include "overview/entry.hpp"

namespace perdix::overview {

/// The lines of one or several streams in the order in which they came, numbered for ever and kept within limits.
class Timeline {
 public:
  using Number = std::uint64_t;

  struct Options {
    /// Several streams: repeats are noted, and lines that are still growing stand apart from the numbered ones.
    bool merged = false;
    std::size_t max_lines = 0;
    std::size_t max_memory = 0;
  };

  /// How long after a line the same text from another stream counts as a repeat of it.
  static constexpr Time kRepeatTime = 30 * kSecond;
  /// How long an unfinished line, such as a prompt, is left alone before newer lines pass it.
  static constexpr Time kRestTime = 2 * kSecond;

  explicit Timeline(Options options) : options_(options) {}

  void changed(const EntryPtr& entry);
  /// A finished line says something new. It grows again, since its old place may be long out of sight.
  void renewed(const EntryPtr& entry);
  /// A line that was renewed has nothing more to say.
  void settle(const EntryPtr& entry);
  void finished(const EntryPtr& entry);

  bool is_merged() const { return options_.merged; }
  Number begin() const { return begin_; }
  Number end() const { return begin_ + slots_.size(); }
  /// Null where a line has moved on.
  const Entry* at(Number number) const { return slot(number).entry.get(); }
  /// The lines, one from each stream and this one among them, that had its text when they were finished.
  const std::vector<Number>* repeats(Number number) const { return slot(number).repeats.get(); }
  const std::vector<EntryPtr>& growing() const { return growing_; }

  /// Keeps the lines from `number` on, which someone is reading, even beyond the limits. Of one stream it keeps as many
  /// before them too.
  void hold(std::optional<Number> number);
  /// Whether it is beyond them for that reason. No more should be added then.
  bool is_full() const { return slots_.size() > options_.max_lines || memory_ > options_.max_memory; }

 private:
  using Repeats = std::shared_ptr<std::vector<Number>>;

  struct Slot {
    EntryPtr entry;
    std::size_t memory = 0;
    Repeats repeats;
    std::optional<std::size_t> hash;  // Its key in `texts_`, if it began a round.
  };

  /// The times that one text has come. Each stream's first joins the first round, its second the second, and so on.
  struct Rounds {
    std::map<Number, Time> firsts;          // The line that began each round.
    std::map<streams::Key, Number> joined;  // The last round that each stream is in.
  };

  const Slot& slot(Number number) const { return slots_[number - begin_]; }
  Slot* find(const Entry& entry);
  void append(const EntryPtr& entry);
  void withdraw(Entry& entry);
  void settle_rested(const Entry& newer);
  void note_repeat(Slot& added);
  bool may_drop_first() const;
  void trim();

  Options options_;
  std::deque<Slot> slots_;
  Number begin_ = 0;
  std::size_t memory_ = 0;
  std::optional<Number> held_;
  std::vector<EntryPtr> growing_;  // The last written last.
  std::unordered_map<std::size_t, Rounds> texts_;
};

}  // namespace perdix::overview
