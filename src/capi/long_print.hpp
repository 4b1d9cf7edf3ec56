#pragma once

#include "producer/print_arrays.hpp"

namespace perdix::capi {

/// As `producer::print_arrays`, but a template that is too long for one record becomes several, in order.
void print_of_any_length(const Stream& stream, Level level, Role role, std::string_view text,
                         std::span<const producer::Array> arrays, CUstream_st* cuda_stream);

}  // namespace perdix::capi
