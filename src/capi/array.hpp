#pragma once

#include <perdix/perdix.h>

#include "producer/print_arrays.hpp"

namespace perdix::capi {

/// Throws unless its device, shape and address are sound. Its type is left to whoever reads it.
producer::Array checked_array(const perdix_array& array);

/// As `producer::print_arrays`, but a template that is too long for one record becomes several, in order.
void print_of_any_length(const Stream& stream, Level level, Role role, std::string_view text,
                         std::span<const producer::Array> arrays, CUstream_st* cuda_stream);

}  // namespace perdix::capi
