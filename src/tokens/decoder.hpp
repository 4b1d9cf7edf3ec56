#pragma once

#include <perdix/decoding.hpp>

#include <memory>

#include "tokens/table.hpp"

namespace perdix::tokens {

/// Throws an Error that names the limit which it breaks, or the stop string that is empty or not UTF-8.
void check(const Decoding& decoding);

/// Turns one stream's tokens into text as they come. All that it gives, joined, is what the `tokenizers` library gives
/// for all of them at once. So it holds back what a later token could still change, and the start of a stop string.
class Decoder {
 public:
  /// `state` is from an earlier Decoder of the same stream. Any bytes are safe.
  Decoder(std::shared_ptr<const Table> table, Decoding decoding, std::string_view state = {});

  /// Appends whole characters. False if the stream ends here; nothing is then held back any more.
  bool feed(std::uint32_t token, std::string& out);
  /// Appends what is held back.
  void finish(std::string& out);

  /// Empty at the start, and at most a few kilobytes. It stays the same from one ordinary token to the next.
  std::string state() const;
};

}  // namespace perdix::tokens
