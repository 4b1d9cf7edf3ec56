#pragma once

#include <string>
#include <string_view>

namespace perdix::tokens {

/// The contents of a `tokenizer.json` or a `.tiktoken` file, as the bytes of a Table. Throws an Error that names the
/// cause.
std::string compile(std::string_view contents);

/// A vocabulary in the flat form in which a producer hands it to its reader.
class Table {
 public:
  /// `bytes` come from a peer. Throws an Error if they are malformed.
  explicit Table(std::string bytes);

  std::string_view bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

}  // namespace perdix::tokens
