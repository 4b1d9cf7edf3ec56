// Who writes: the threads of a kernel, or threads of the host. Every benchmark of records runs with each.
#pragma once

#include <perdix/writer.hpp>

#include <memory>
#include <span>
#include <string>

#include "bench/harness/record.hpp"
#include "ring/pages.hpp"

namespace perdix::bench {

constexpr u64 kRingBytes = u64{4} << 20;

/// A ring with the `wait` policy and one stream, with no Producer around it and no daemon behind it.
class BareRing {
 public:
  virtual ~BareRing() = default;

  virtual const os::Fd& file() = 0;
  virtual Writer writer() = 0;
};

/// The words of a round trip, on a page of their own so that a GPU can map them. Both hold 1 + the round.
struct alignas(4096) Flags {
  // Written by the peer only.
  alignas(detail::kCacheLine) u64 raised;
  // Written by the source only.
  alignas(detail::kCacheLine) u64 echoed;
};

/// Its calls return once the writers have finished, and throw if one of them gave up.
class Source {
 public:
  virtual ~Source() = default;

  /// As figures name it: kKernel or kHost.
  virtual const char* name() const = 0;
  virtual u32 writers() const = 0;
  virtual std::unique_ptr<BareRing> make_ring() const = 0;

  /// All the writers write as fast as they can. `record_bytes` is one of kRecordSizes.
  virtual void write(Writer out, u32 record_bytes, Rounds rounds) = 0;

  /// One thread answers each raised flag by echoing it.
  virtual void echo(Flags& flags, Rounds rounds) = 0;
  /// The same thread answers each with a small record instead, as writer 0.
  virtual void answer(Flags& flags, Writer out, Rounds rounds) = 0;
};

constexpr const char* kKernel = "kernel";
constexpr const char* kHost = "host";

std::unique_ptr<Source> make_host_source();

}  // namespace perdix::bench
