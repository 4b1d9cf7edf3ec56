#pragma once

#include <functional>
#include <map>
#include <string>
#include <utility>

#include "records/record.hpp"

namespace perdix::records {

/// Turns a stream's frames into whole records. The pieces of a long record can alternate with other threads' frames,
/// so they are held until the last has come; the record then takes that piece's place.
class Decoder {
 public:
  using Sink = std::function<void(const Record&)>;

  // Stream, launch, thread or warp, and the lane, with the frame's kind less one in its second byte; block.
  using Writer = std::pair<std::array<u32, 4>, Index3>;
  struct Pieces {
    Record last;        // Without its text.
    std::string bytes;  // A formatted record's start with its definition, after that one's size in 4 bytes.
  };
  /// Cursors store this.
  struct Unfinished {
    std::size_t bytes = 0;
    std::map<Writer, Pieces> by_writer;
  };

  static constexpr std::size_t kMaxUnfinishedBytes = std::size_t{64} << 20;

  /// Pieces are passed on as they are once `limit` bytes of them are held. Without `makes_text`, a record whose text
  /// would have to be made from its values has none.
  explicit Decoder(std::size_t limit = kMaxUnfinishedBytes, bool makes_text = true)
      : limit_(limit), makes_text_(makes_text) {}

  /// `frames` holds whole frames, back to back, and a format's definition has come before its use. Throws Corrupt.
  void feed(std::string_view frames, const Sink& sink);
  /// The same for one frame that holds no piece, for a caller that wants only the text.
  void append_text(const Frame& frame, format::TextBuffer& out);

  /// Passes on what has come of records whose rest never will.
  void finish(const Sink& sink);
  /// The same for just one record. False if none is held.
  bool finish_one(const Sink& sink);

  bool is_empty() const { return unfinished_.by_writer.empty(); }
  Unfinished& unfinished() { return unfinished_; }

 private:
  /// What the frame's records have in common. Nothing for a definition, which it takes.
  std::optional<Record> begin(const Frame& frame);
  /// False if the record is whole.
  bool take_piece(const Frame& frame, u32 lane, const Record& record, const Sink& sink);
  void pass_on(std::map<Writer, Pieces>::iterator pieces, const Sink& sink);

  RecentFormats formats_;
  std::size_t limit_;
  bool makes_text_;
  Unfinished unfinished_;
};

}  // namespace perdix::records
