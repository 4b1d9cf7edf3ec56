#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tokens/json.hpp"

namespace perdix::tokens {

/// A tokenizer's normalizer. It matters to decoding in one way: since version 0.23, the `tokenizers` library decodes an
/// added token that is marked "normalized" as what the normalizer makes of it.
class Normalizer {
 public:
  /// Both throw an Error that names a step which cannot be followed exactly.
  explicit Normalizer(const Json& normalizer);
  std::string apply(std::string token) const;

 private:
  std::vector<std::function<void(std::string&)>> edits_;
};

}  // namespace perdix::tokens
