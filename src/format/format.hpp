#pragma once

#include <perdix/detail/conversion.hpp>
#include <perdix/value.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "format/text_buffer.hpp"

namespace perdix::format {

/// Where a record was written.
struct Site {
  std::string file;
  std::uint32_t line = 0;
  std::string format;  // Only where it has no file and line, as a captured printf has not.

  bool has_line() const { return line != 0 || !file.empty(); }
};

/// One call site's format, ready to turn its records into text. include/perdix/detail/conversion.hpp has the layouts.
class Format {
 public:
  /// Throws an Error if it is malformed, or if its types do not fit its conversions.
  static Format parse(std::string_view definition);

  const Site& site() const { return site_; }

  /// What glibc's printf gives. Any bytes are safe: a record that is cut short gives the text up to that point.
  void append(std::string_view record, TextBuffer& out) const;
  /// One for each conversion, as far as the record goes. An integer is signed if its conversion is.
  std::vector<Value> values(std::string_view record) const;

 private:
  /// Conversions with no flags and no width, which most are, have code of their own.
  enum class Shortcut : std::uint8_t { none, string, int32, uint32, int64, uint64, hex32, hex64, fixed32, fixed64 };

  /// Some of the format's own text, and the conversion that follows it.
  struct Step {
    std::uint32_t text_at = 0;  // In `texts_`.
    std::uint32_t text_bytes = 0;
    std::uint32_t value_at = 0;  // In a record. The values of its stars lie just before.
    std::uint32_t value_end = 0;
    Shortcut shortcut = Shortcut::none;
    detail::ValueType type = detail::ValueType::word;
    detail::Conversion conversion;

    bool takes_number_shortcut() const { return shortcut > Shortcut::string; }
  };

  static Shortcut shortcut_for(const detail::Conversion& conversion, detail::ValueType type);
  static char* take_shortcut(const Step& step, std::string_view value, char* at);
  void add_step(Step step, std::string_view& types);
  std::string_view strings_of(std::string_view record) const;
  char* copy_text(const Step& step, char* at) const;

  Site site_;
  std::string texts_;
  std::vector<Step> steps_;
  Step ending_;  // Only its text counts.
  std::uint32_t value_bytes_ = 0;
  std::size_t room_ = 0;  // Enough for all texts, and for the numbers that take shortcuts.
};

}  // namespace perdix::format
