#pragma once

#include <algorithm>
#include <perdix/detail/write_tokens.hpp>

#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "history/log_writer.hpp"
#include "ring/definitions.hpp"
#include "tokens/detokenizer.hpp"

namespace perdix::daemon {

using detail::u32;
using detail::u64;

/// Decodes one producer's tokens into its log. Whenever a batch changes a detokenizer's state it stores that too, so a
/// new daemon goes on in the middle of a character or a stop string.
class TokenStreams {
 public:
  /// Goes on from the log's checkpoints.
  TokenStreams(history::LogWriter& log, ring::Definitions& definitions);

  /// Throws records::Corrupt.
  void begin(u32 stream, streams::Tokens tokens, u64 time);
  /// False if the stream ends here. Throws records::Corrupt.
  bool take(const detail::TokenRecord& record, u32 ring, u64 time);
  /// Counts records that are not tokens.
  void note_others(u32 stream, u64 records, u64 time);

  bool is_decoding(u32 stream) const { return live_.contains(stream); }
  bool has_any() const { return !live_.empty(); }
  /// Whether its tokens have ended the stream, so that anything more for it is padding.
  bool has_ended(u32 stream) const {
    return (!ended_.empty() && ended_.contains(stream)) || std::ranges::binary_search(ended_earlier_, stream);
  }
  /// Before the producer ends a stream, or all of them: stores what is held back.
  void finish(u32 stream, u64 time);
  void finish_all(u64 time);

  /// The stop strings and held text that `store_changes` may add to the batch.
  std::size_t checkpoint_bytes() const { return checkpoint_bytes_; }
  /// Before each commit.
  void store_changes();

 private:
  struct Decoded {
    streams::Tokens tokens;
    std::optional<tokens::Detokenizer>
        detokenizer;                // A new daemon makes it only once the producer has offered its annex.
    std::optional<u64> touched_at;  // If this batch has had anything for it.
    bool has_changed = false;
  };

  /// Throws records::Corrupt.
  tokens::Detokenizer detokenizer_for(const streams::Tokens& tokens);
  std::string release_held(Decoded& decoded);
  void touch(u32 stream, Decoded& decoded, u64 time);
  void store_checkpoint(u32 stream, Decoded& decoded, u64 time);
  void add_text(detail::FrameHeader header, std::string_view text);

  history::LogWriter& log_;
  ring::Definitions& definitions_;
  std::unordered_map<u32, Decoded> live_;
  std::vector<u32> touched_;
  std::size_t checkpoint_bytes_ = 0;
  std::unordered_set<u32> ended_;   // Until the producer ends them too.
  std::vector<u32> ended_earlier_;  // Under other daemons. Sorted.
};

}  // namespace perdix::daemon
