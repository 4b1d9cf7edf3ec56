#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace perdix::format {

/// Where a record was written.
struct Site {
  std::string file;
  std::uint32_t line = 0;
};

/// One call site's format, ready to turn its records into text. include/perdix/detail/conversion.hpp has the layouts.
class Format {
 public:
  /// Throws an Error if it is malformed, or if its types do not fit its conversions.
  static Format parse(std::string_view definition);

  const Site& site() const { return site_; }

  /// What glibc's printf gives. The text may lie in `scratch`, which only grows. Any bytes are safe: a record that is
  /// cut short gives the text up to that point.
  std::string_view render(std::string_view record, std::string& scratch) const;

 private:
  Site site_;
};

}  // namespace perdix::format
