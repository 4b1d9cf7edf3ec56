// What producers and queues ask of their options. The checks throw an Error that names the option.
#pragma once

#include <perdix/producer.hpp>

namespace perdix::producer {

inline constexpr std::chrono::milliseconds kForEver = std::chrono::years(100);

void check_ring_bytes(std::size_t bytes);
void check_device_ring_bytes(std::size_t bytes);
void check_patience(std::chrono::milliseconds patience);

/// As in RingControl.
detail::u64 writers_patience(Overflow overflow, std::chrono::milliseconds patience);

/// The size of a GPU's ring in host memory.
std::size_t mapped_ring_bytes(const ProducerOptions& options);

}  // namespace perdix::producer
