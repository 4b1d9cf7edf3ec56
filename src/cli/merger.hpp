#pragma once

#include <deque>
#include <list>
#include <map>
#include <set>
#include <string>

#include "cli/printer.hpp"

namespace perdix::cli {

/// Turns events into records for a printer: each stream's in their order, and different streams' merged by time.
///
/// Chunks arrive in the order of their first frames. A frame is therefore held until a chunk has come that starts no
/// earlier, or until there are no more for now.
class Merger {
 public:
  explicit Merger(Printer& printer) : printer_(printer) {}

  void add(const streams::Info& info);
  void push(const streams::Event& event);
  /// Passes on all that is held for the sake of order.
  void release();
  /// Also passes on the pieces of records that have not ended.
  void finish();

 private:
  static constexpr std::size_t kMostHeldBytes = std::size_t{64} << 20;

  struct Held {
    streams::Event event;
    std::string frames;
    std::size_t passed = 0;

    detail::u64 time() const;
  };
  struct Stream {
    ring::Assembler assembler{kMostHeldBytes};
    ring::Assembler::Sink sink;
    std::list<Held> held;
    bool started = false;
  };

  void pass_on(std::size_t index, const streams::Event& event);
  void pass_on_earliest();

  Printer& printer_;
  std::map<streams::Key, std::size_t> indexes_;
  std::deque<Stream> streams_;
  std::set<std::pair<detail::u64, std::size_t>> fronts_;  // When the first that each stream holds is due.
  std::size_t held_bytes_ = 0;
};

}  // namespace perdix::cli
