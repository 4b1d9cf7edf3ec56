#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include <perdix/level.hpp>
#include "text/style.hpp"

// What stands before a line's text: `time name | warning: user: `.
namespace perdix::terminal {

/// Names are padded to the widest, but no further than this, so that one long name does not push every line aside.
inline constexpr std::size_t kMaxNamePadding = 32;

/// What follows a name: before a stream's text, and before a note of ours.
inline constexpr std::string_view kTextSeparator = " | ";
inline constexpr std::string_view kNoteSeparator = " * ";

/// A record's time in the local zone, as RFC 3339 writes it, and a space: `2027-01-02T14:30:05.123+01:00 `.
std::string time_label(std::uint64_t time);

/// Names that differ only in their last digit, as ranks do, never share a colour.
text::Colour name_colour(std::string_view name);

/// `warning: ` or `user: `. Empty for `info`, and for no role.
struct Tag {
  std::string_view text;
  text::Style style;
};
Tag tag_of(Level level);
Tag tag_of(Role role);

/// A stream's name, safe to show.
class Name {
 public:
  explicit Name(std::string_view bytes);
  /// In quotes if it could pass for the start of another stream's line, or of a message of ours.
  static Name as_prefix(std::string_view bytes);

  std::size_t columns() const { return columns_; }

  /// The name's end, which tells ranks apart, in at most `columns` and in the whole name's colour.
  Name shortened(std::size_t columns) const;

  void append_to(std::string& out, std::size_t padded_columns, bool colour) const;

 private:
  std::string text_;
  std::size_t columns_;
  text::Style style_;
};

void append_tags(Level level, Role role, bool colour, std::string& out);
std::size_t tags_columns(Level level, Role role);

/// The colour of a line's text where its stream sets none.
text::Colour text_colour(Level level);

/// Appends words of ours, dimmed if `colour`.
void append_remark(std::string_view remark, bool colour, std::string& out);

}  // namespace perdix::terminal
