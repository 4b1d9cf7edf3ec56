// The templates of Python's `str.format`.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace perdix::format {

struct Field {
  std::string_view whole;  // With its braces.
  std::size_t index;       // Of its argument.
  std::string_view spec;
  /// A named field takes the next argument, as an unnumbered one does. Any byte of a name can be written as %XX.
  std::string_view escaped_name;
  bool shows_name = false;  // As in `{loss=}`.

  std::string name() const;
  /// The same field, but for its number.
  std::string unnumbered() const;
};

/// Text to copy, and the field that follows it.
struct Passage {
  std::string_view text;
  std::optional<Field> field;
};

class BraceReader {
 public:
  explicit BraceReader(std::string_view text) : rest_(text) {}

  bool done() const { return rest_.empty(); }

  /// Throws an Error for a brace that has no partner, and for a field that is more than a number or name and a
  /// specification.
  Passage next();

 private:
  Field take_field();

  std::string_view rest_;
  std::size_t unnumbered_ = 0;
  bool has_numbered_ = false;
};

/// Throws unless its argument is among those given.
void check_argument(const Field& field, std::size_t given);

/// Throws an Error about a field, in one line whatever the field holds.
[[noreturn]] void refuse_field(std::string_view field, std::string_view why);

}  // namespace perdix::format
