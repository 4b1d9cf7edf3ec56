// One of printf's conversions, as glibc makes it in the C locale. Any `*` has been replaced by its value.
#pragma once

#include <perdix/detail/conversion.hpp>

#include <cstdint>
#include <optional>
#include <string_view>

#include "format/text_buffer.hpp"

namespace perdix::format {

/// For `%c` and `%p` too. Bits that the conversion does not take are ignored.
void print_integer(const detail::Conversion& conversion, std::uint64_t bits, TextBuffer& out);

void print_real(const detail::Conversion& conversion, double value, TextBuffer& out);

/// Nothing stands for a null pointer.
void print_string(const detail::Conversion& conversion, std::optional<std::string_view> text, TextBuffer& out);

}  // namespace perdix::format
