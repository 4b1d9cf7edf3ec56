#pragma once

#include <map>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include "statistics/processor.hpp"

namespace perdix::statistics {

/// Takes the statistics of a model's tensors as they are made, and writes a finding about the first of a step that is
/// not finite. Each device keeps its own count of steps, and decides for itself, so that a graph can replay all of it.
/// A place's worker has to be current in each call. Threads may share it.
class Watch {
 public:
  explicit Watch(std::int64_t step) : step_(step) {}
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch();

  /// A device, whose arrays the host scans in its stead if they have been copied from it.
  struct Place {
    int device;
    bool is_copied;

    int worker() const { return is_copied ? Array::kHost : device; }
    auto operator<=>(const Place&) const = default;
  };

  struct Sighting {
    u32 site;                // The caller numbers them from 0.
    std::string_view label;  // As it follows a format::Finding.
    bool is_scaled;          // As in Probe.
    Subject subject;
    std::span<const Array> inputs;  // On the same device. Only the first few are read.
  };
  void probe(Place place, const Stream& stream, const Sighting& sighting);

  /// Starts the next step, or with a number that one: on one device, and on those that have yet to be used.
  void advance(Place place, std::int64_t to, CUstream_st* cuda_stream);
  void start_others_at(std::int64_t step);

  /// Sets the place and the site up now, for work that comes later. Gives the address that `latest` will.
  const format::Statistics* prepare(Place place, u32 number);
  /// In the worker's memory, for what is queued next on `cuda_stream`.
  const format::Statistics* latest(Place place, u32 number, CUstream_st* cuda_stream);

 private:
  static constexpr u32 kSitesInPage = 1024;

  struct Device {
    std::shared_ptr<void> clock;
    std::map<u32, std::shared_ptr<void>> pages;
    bool is_in_graph = false;
  };

  Device& device_of(Place place);
  Site* site_of(Place place, u32 site);
  /// For a kernel that is about to use the device's memory.
  const Processor& processor_for(Place place, CUstream_st* cuda_stream);

  std::mutex mutex_;
  std::int64_t step_;
  std::map<Place, Device> devices_;
};

}  // namespace perdix::statistics
