#pragma once

#include <perdix/producer.hpp>

#include <memory>
#include <span>

#include "statistics/plan.hpp"
#include "statistics/probe.hpp"

namespace perdix::statistics {

/// Where arrays are scanned: the host, or the current GPU. That one queues its work, and waits for none but in `fetch`.
class Processor {
 public:
  /// Throws for a GPU if perdix was built without CUDA.
  static const Processor& of(int device) { return device == Array::kHost ? host() : gpu(); }

  Processor() = default;
  Processor(const Processor&) = delete;
  Processor& operator=(const Processor&) = delete;
  virtual ~Processor() = default;

  virtual Reading fastest() const = 0;
  virtual bool is_capturing(CUstream_st* cuda_stream) const = 0;

  /// The result lies in its memory. Whatever is queued on `cuda_stream` before the pointer goes can read it.
  virtual std::shared_ptr<const format::Statistics> summarize(const Scan& scan, CUstream_st* cuda_stream) const = 0;
  virtual format::Statistics fetch(const format::Statistics* result, CUstream_st* cuda_stream) const = 0;

  /// A copy in its memory, which outlasts the kernels that have been queued by the time that the pointer goes.
  virtual std::shared_ptr<void> copy_of(std::span<const std::byte> bytes) const = 0;
  virtual Writer writer_of(const Stream& stream) const = 0;
  virtual void probe(const Scan& scan, const Probe& probe, CUstream_st* cuda_stream) const = 0;
  virtual void sum_up(Site* site, CUstream_st* cuda_stream) const = 0;
  /// With a clock, it advances that too.
  virtual void end_step(std::span<Site> sites, Clock* clock, std::int64_t to, CUstream_st* cuda_stream) const = 0;

 private:
  static const Processor& host();
  static const Processor& gpu();
};

}  // namespace perdix::statistics
