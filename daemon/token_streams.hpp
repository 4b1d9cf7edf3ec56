#pragma once

#include <perdix/detail/write_tokens.hpp>

#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "history/log_writer.hpp"
#include "ring/definitions.hpp"
#include "tokens/decoder.hpp"

namespace perdix::daemon {

using detail::u32;
using detail::u64;

/// Decodes one producer's tokens into its log. Whenever a batch changes a decoder's state it stores that too, so a new
/// daemon goes on in the middle of a character or a stop string. Its calls throw ring::Corrupt.
class TokenStreams {
 public:
  TokenStreams(history::LogWriter& log, ring::Definitions& definitions) : log_(log), definitions_(definitions) {}

  void begin(u32 stream, streams::Tokens tokens);
  /// False if the stream ends here.
  bool take(const detail::TokenRecord& record, u32 ring, u64 time);
  /// Counts records that are not tokens.
  void note_others(u32 stream, u64 records);

  /// Whether its tokens have ended the stream, so that anything more for it is padding.
  bool has_ended(u32 stream) const;
  /// Before the producer ends a stream, or all of them: stores what is held back.
  void finish(u32 stream, u64 time);
  void finish_all(u64 time);

  /// Before each commit.
  void store_changes(u64 time);

 private:
  struct Decoded {
    streams::Tokens tokens;
    std::optional<tokens::Decoder> decoder;  // Nothing once the producer has taken its vocabulary with it.
    bool is_touched = false;
    bool has_changed = false;
  };

  const history::StreamState* stored(u32 stream) const;
  Decoded& start(u32 stream, streams::Tokens tokens);
  /// Null unless it is a live token stream.
  Decoded* find(u32 stream);
  void touch(u32 stream, Decoded& decoded);
  void store_checkpoint(u32 stream, Decoded& decoded, u64 time);
  void add_text(detail::FrameHeader header, std::string_view text);

  history::LogWriter& log_;
  ring::Definitions& definitions_;
  std::unordered_map<u32, Decoded> live_;
  std::vector<u32> touched_;
  std::unordered_set<u32> ended_;  // Until the producer ends them too.
};

}  // namespace perdix::daemon
