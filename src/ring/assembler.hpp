#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "ring/formats.hpp"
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
  u64 stored_bytes = 0;  // What it adds to its stream's size, which for a formatted one is not its text's.
};

/// Turns stored frames into whole records of text. The pieces of a long record can alternate with other threads'
/// frames, so they are held until the last has come; the record then takes that piece's place.
class Assembler {
 public:
  using Sink = std::function<void(const Record&)>;

  /// Pieces are passed on as they are once `limit` bytes of them are held.
  explicit Assembler(std::size_t limit) : limit_(limit) {}

  /// `frames` holds whole frames, back to back, and a format's definition has come before its use. Throws Corrupt.
  void feed(std::string_view frames, const Sink& sink);

  /// Passes on what has come of records whose rest never will.
  void finish(const Sink& sink);
  /// The same for just one record, if any is held.
  void finish_one(const Sink& sink);

  bool is_empty() const { return held_.empty(); }

  template <class Coder>
  void serialize(Coder& coder) {
    coder(held_bytes_, held_);
  }

 private:
  // Stream, launch, thread or warp, and the lane, with the frame's kind less one in its second byte; block.
  using Writer = std::pair<std::array<u32, 4>, Index3>;
  struct Held {
    Record record;
    std::string text;  // A formatted record's starts with its definition, after that one's size in 4 bytes.

    template <class Coder>
    void serialize(Coder& coder) {
      coder(record, text);
    }
  };

  void feed_records(const Frame& frame, const Sink& sink);
  /// False if the record is whole.
  bool take_piece(const Frame& frame, u32 lane, const Record& record, const ParsedFormat* parsed, const Sink& sink);
  static void pass_on_rest(Record record, FrameKind kind, const Sink& sink);
  void pass_on(std::map<Writer, Held>::iterator held, const Sink& sink);

  RecentFormats formats_;
  std::size_t limit_;
  std::size_t held_bytes_ = 0;
  std::map<Writer, Held> held_;
};

}  // namespace perdix::ring
