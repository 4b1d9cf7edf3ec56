#include "tokens/recipe.hpp"

#include <perdix/error.hpp>

#include <algorithm>
#include <charconv>
#include <optional>
#include <utility>

#include "tokens/strings.hpp"
#include "utf8/utf8.hpp"

namespace perdix::tokens {
namespace {

std::optional<char32_t> only_character(std::string_view text) {
  if (text.empty()) return std::nullopt;
  const char32_t character = text::take_character(text);
  return text.empty() ? std::optional(character) : std::nullopt;
}

const std::string& character_member(const Json& step, const char* name, const std::string& owner) {
  const std::string& value = string_member(step, name, owner);
  if (!only_character(value)) throw Error(owner + " needs '" + name + "' to be one character");
  return value;
}

// A token with any character from outside the alphabet stands for itself, whole.
void undo_byte_level(Recipe::Form& form, bool /*is_first*/) {
  if (std::optional<std::string> bytes = from_byte_alphabet(form.bytes)) form.bytes = std::move(*bytes);
}

void undo_byte_fallback(Recipe::Form& form, bool /*is_first*/) {
  const std::string& token = form.bytes;
  if (token.size() != 6 || !token.starts_with("<0x") || !token.ends_with('>')) return;
  // Rust's numbers may have a sign.
  const char* digits = &token[token[3] == '+' ? 4 : 3];
  unsigned char byte = 0;
  if (std::from_chars(digits, &token[5], byte, 16).ptr != &token[5]) return;
  form = {PieceKind::fallback, std::string(1, static_cast<char>(byte))};
}

void close_up_punctuation(std::string& token) {
  constexpr std::pair<std::string_view, std::string_view> kChanges[] = {
      {" .", "."},   {" ?", "?"},           {" !", "!"},   {" ,", ","},     {" ' ", "'"},   {" n't", "n't"},
      {" 'm", "'m"}, {" do not", " don't"}, {" 's", "'s"}, {" 've", "'ve"}, {" 're", "'re"}};
  for (const auto& [pattern, content] : kChanges) replace_all(token, pattern, content);
}

}  // namespace

Recipe::Recipe(const Json& decoder) {
  if (decoder.is_null()) {
    edits_.emplace_back([](Form& form, bool is_first) {
      if (!is_first) form.bytes.insert(0, 1, ' ');
    });
  }
  for (const Json* step : steps_of(decoder, "decoders", "the decoder")) {
    const std::string& type = string_member(*step, "type", "the decoder");
    path_ += (path_.empty() ? "" : " then ") + cited(type);
    add(type, *step);
  }
}

Recipe::Form Recipe::form_of(std::string token, bool is_first) const {
  Form form{PieceKind::text, std::move(token)};
  for (const auto& edit : edits_) {
    check_growth(form.bytes);
    if (form.kind == PieceKind::text) edit(form, is_first);
  }
  return form;
}

void Recipe::add(const std::string& type, const Json& step) {
  if (type == "ByteLevel") {
    require(is_apart());
    edits_.emplace_back(undo_byte_level);
    is_fused_ = true;
    is_closed_ = true;
  } else if (type == "ByteFallback") {
    require(is_apart());
    edits_.emplace_back(undo_byte_fallback);
    has_fallback_ = true;
  } else if (type == "Fuse") {
    is_fused_ = true;
  } else if (type == "Replace") {
    add_replace(step);
  } else if (type == "Metaspace") {
    add_metaspace(step);
  } else if (type == "WordPiece") {
    add_word_piece(step);
  } else if (type == "Strip") {
    add_strip(step);
  } else {
    throw Error("the decoder " + cited(type) +
                " is not supported (ByteLevel, Metaspace, ByteFallback, WordPiece, Replace, Fuse and Strip are)");
  }
}

void Recipe::add_replace(const Json& step) {
  if (member(step, "pattern").contains("Regex")) throw Error("the decoder 'Replace' is not supported with a Regex");
  const std::string& pattern = string_member(member(step, "pattern"), "String", "the pattern of the decoder 'Replace'");
  const std::string& content = string_member(step, "content", "the decoder 'Replace'");
  if (pattern.empty()) throw Error("the decoder 'Replace' is not supported with an empty pattern");
  if (!is_apart()) {
    // Anything longer than a character could lie across two tokens.
    require(only_character(pattern) && content == " ");
    add_space_mark(only_character(pattern).value(), false);
  }
  edits_.emplace_back([=](Form& form, bool /*is_first*/) { replace_all(form.bytes, pattern, content); });
}

void Recipe::add_metaspace(const Json& step) {
  const std::string owner = "the decoder 'Metaspace'";
  const std::string& mark = character_member(step, "replacement", owner);
  const bool has_scheme = !member(step, "prepend_scheme").is_null();
  const bool adds_space = flag_member(step, "add_prefix_space", owner, true);
  const std::string scheme = has_scheme   ? string_member(step, "prepend_scheme", owner)
                             : adds_space ? "always"
                                          : "never";
  if (scheme != "always" && scheme != "first" && scheme != "never") {
    throw Error(owner + " has the unknown prepend_scheme " + cited(scheme));
  }
  const bool prepends = scheme != "never";
  if (prepends && !adds_space) throw Error(owner + " has an add_prefix_space that contradicts its prepend_scheme");

  require(!is_fused_);
  if (has_fallback_) add_space_mark(only_character(mark).value(), prepends);
  // The first token loses every mark, not only the one that was put before it.
  edits_.emplace_back(
      [=](Form& form, bool is_first) { replace_all(form.bytes, mark, is_first && prepends ? "" : " "); });
}

void Recipe::add_word_piece(const Json& step) {
  const std::string& prefix = string_member(step, "prefix", "the decoder 'WordPiece'");
  const bool cleans_up = flag_member(step, "cleanup", "the decoder 'WordPiece'", true);
  require(is_apart());
  edits_.emplace_back([=](Form& form, bool is_first) {
    if (!is_first && form.bytes.starts_with(prefix)) {
      form.bytes.erase(0, prefix.size());
    } else if (!is_first) {
      form.bytes.insert(0, 1, ' ');
    }
    if (cleans_up) close_up_punctuation(form.bytes);
  });
}

void Recipe::add_strip(const Json& step) {
  const std::string owner = "the decoder 'Strip'";
  const std::string& content = character_member(step, "content", owner);
  const std::uint64_t start = count_member(step, "start", owner);
  const std::uint64_t stop = count_member(step, "stop", owner);
  if (start == 0 && stop == 0) return;
  if (is_apart()) {
    edits_.emplace_back([=](Form& form, bool /*is_first*/) {
      std::string_view kept = form.bytes;
      for (std::uint64_t i = 0; i < start && kept.starts_with(content); ++i) kept.remove_prefix(content.size());
      for (std::uint64_t i = 0; i < stop && kept.ends_with(content); ++i) kept.remove_suffix(content.size());
      form.bytes = std::string(kept);
    });
    return;
  }
  require(is_fused_ && joining_.strip_count == 0);
  if (stop != 0) throw Error(owner + " is not supported at the end of the text ('stop' is not 0)");
  joining_.stripped = only_character(content).value();
  joining_.strip_count = static_cast<std::uint32_t>(std::min<std::uint64_t>(start, UINT32_MAX));
  is_closed_ = true;
}

void Recipe::add_space_mark(char32_t mark, bool first_drops_it) {
  require(!is_closed_ && joining_.space_mark == 0 && mark != 0 && mark != U'\uFFFD');
  joining_.space_mark = mark;
  joining_.first_drops_mark = first_drops_it ? 1 : 0;
}

void Recipe::require(bool holds) const {
  if (!holds) throw Error("the decoder " + path_ + " is not supported: its last step cannot follow the others");
}

}  // namespace perdix::tokens
