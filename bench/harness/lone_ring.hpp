#pragma once

#include <perdix/producer.hpp>

#include <vector>

#include "bench/harness/source.hpp"
#include "bench/harness/waiting.hpp"
#include "producer/cuda_ring.hpp"
#include "ring/frame_reader.hpp"

namespace perdix::bench {

/// A GPU's ring with one stream. With the `device` placement, the ring in host memory is as large.
class BareCudaRing : public BareRing {
 public:
  explicit BareCudaRing(u64 bytes, Placement placement = Placement::mapped)
      : ring_(ring::Pages::create(0, current_device() + 1, bytes),
              {kTimeoutNanoseconds, placement == Placement::device ? bytes : 0}) {
    ring_.route(state_, 0);
  }

  const os::Fd& file() override { return ring_.pages().file(); }
  Writer writer() override { return detail::WriterAccess::make(state_); }

  u64 head() { return ring_.head(); }
  bool has_frame_at(u64 position) {
    return detail::load_acquire_shared(ring_.pages().view().commit_word(position)) > position;
  }

 private:
  producer::CudaRing ring_;
  detail::WriterState state_{.stream = 1, .level = Level::info};
};

/// One that this process reads, between kernels.
class LoneRing final : public BareCudaRing {
 public:
  using BareCudaRing::BareCudaRing;

  u64 read_so_far() const { return reader_.position(); }

  template <class Visit>
  void read(Visit visit) {
    for (; reader_.ready(); reader_.advance()) visit(reader_.peek(buffer_.data()));
    reader_.release();
  }

 private:
  ring::FrameReader reader_{ring::Pages::adopt(file())};
  std::vector<char> buffer_ = std::vector<char>(detail::kLargestFrame);
};

}  // namespace perdix::bench
