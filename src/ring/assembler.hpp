#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "format/format.hpp"
#include "ring/frame.hpp"

namespace perdix::ring {

struct Record {
  std::string_view text;
  u64 time;
  Level level;
  Role role;
  std::optional<DevicePlace> place;          // Nothing for a host thread.
  std::shared_ptr<const format::Site> site;  // Of a formatted record.
  std::optional<u32> token;
};

/// Turns frames into whole records. The pieces of a long record can alternate with other threads' frames, so they are
/// held until the last has come; the record then takes that piece's place.
class Assembler {
 public:
  using Sink = std::function<void(const Record&)>;

  /// Pieces are passed on as they are once `limit` bytes of them are held.
  explicit Assembler(std::size_t limit) : limit_(limit) {}

  /// `frames` holds whole text frames, back to back. Throws Corrupt.
  void feed(std::string_view frames, const Sink& sink);

  /// Passes on what has come of records whose rest never will.
  void finish(const Sink& sink);

  bool is_empty() const { return held_.empty(); }

  template <class Coder>
  void serialize(Coder& coder) {
    coder(held_bytes_, held_);
  }

 private:
  using Writer = std::pair<std::array<u32, 4>, Index3>;  // Stream, launch, thread or warp, and lane; block.
  struct Held {
    Record record;
    std::string text;

    template <class Coder>
    void serialize(Coder& coder) {
      coder(record, text);
    }
  };

  void add(const Frame& frame, u32 lane, const Record& record, const Sink& sink);
  void pass_on(std::map<Writer, Held>::iterator held, const Sink& sink);

  std::size_t limit_;
  std::size_t held_bytes_ = 0;
  std::map<Writer, Held> held_;
};

}  // namespace perdix::ring
