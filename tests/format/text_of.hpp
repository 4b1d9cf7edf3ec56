#pragma once

#include "format/arrays.hpp"
#include "format/format.hpp"

namespace perdix::test {

/// These give a record's text, which lies in `scratch`.
inline std::string_view text_of(const format::Format& format, std::string_view record, std::string& scratch) {
  format::TextBuffer out(scratch);
  format.append(record, out);
  return out.text();
}

inline std::string_view text_of_arrays(std::string_view record, std::string& scratch) {
  format::TextBuffer out(scratch);
  format::append_arrays(record, out);
  return out.text();
}

}  // namespace perdix::test
