#pragma once

#include <perdix/perdix.h>

#include "producer/print_arrays.hpp"

namespace perdix::capi {

/// Throws unless its device, shape and address are sound. Its type is left to whoever reads it.
producer::Array checked_array(const perdix_array& array);

}  // namespace perdix::capi
