#pragma once

#include <perdix/perdix.h>

#include <functional>

#include "producer/arrays_record.hpp"

namespace perdix::capi {

class HostCopies;

constexpr int kEdgeItems = 3;  // Printed at each end of a large array's dimensions, as by NumPy.

/// Throws unless its device, shape and address are sound. Its type is left to whoever reads it.
producer::Array checked_array(const perdix_array& array, void* cuda_stream);

/// Writes the template, filled with the arrays, as one record. What is too long for one becomes several, and arrays
/// that are too large are shortened. If it throws for the template or an array, nothing has been written, and it does
/// so at any level, so that turning one on brings no errors to light. False if it has gone into a graph.
/// This and `emit_tokens` take the slow way where they must, and so can throw Unreadable.
bool print_line(const Stream& stream, Level level, Role role, std::string_view text,
                std::span<const producer::Array> arrays);

/// Whether a line at that level would be written.
bool is_wanted(const Stream& stream, Level level);

/// As `print_line`, for arrays that can be read where they are.
bool print_readable(const Stream& stream, Level level, Role role, std::string_view text,
                    std::span<const producer::Array> arrays);

/// As `print_line`, for arrays that `copies` has made readable. `refresh` is called before each reading of them.
bool print_copies(
    HostCopies& copies, const Stream& stream, Level level, Role role, std::string_view text,
    std::vector<producer::Array> arrays, std::function<void()> refresh = [] {});

void emit_tokens(perdix_batch& batch, const producer::Array& tokens);

}  // namespace perdix::capi
