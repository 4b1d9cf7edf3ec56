#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tokens/json.hpp"
#include "tokens/table.hpp"

namespace perdix::tokens {

/// A tokenizer's decoder, parted into what it does to each token alone, and what it does once they are joined.
class Recipe {
 public:
  /// Throws an Error that names the step which cannot be parted so.
  explicit Recipe(const Json& decoder);

  struct Form {
    PieceKind kind;
    std::string bytes;
  };
  Form form_of(std::string token, bool is_first) const;

  const Joining& joining() const { return joining_; }

 private:
  void add(const std::string& type, const Json& step);
  void add_replace(const Json& step);
  void add_metaspace(const Json& step);
  void add_word_piece(const Json& step);
  void add_strip(const Json& step);
  void add_space_mark(char32_t mark, bool first_drops_it);
  void require(bool holds) const;
  bool is_apart() const { return !has_fallback_ && !is_fused_; }

  std::vector<std::function<void(Form&, bool is_first)>> edits_;
  Joining joining_;
  bool has_fallback_ = false;
  bool is_fused_ = false;
  bool is_closed_ = false;  // After ByteLevel, or a Strip of the whole text: no character can be replaced any more.
  std::string path_;        // The steps so far, for errors.
};

}  // namespace perdix::tokens
