// Stands in for CUDA behind a ProducerCore. Its "kernels" are the test's own thread, and end when the test says so.
#pragma once

#include <atomic>
#include <memory>

#include "producer/core.hpp"

namespace perdix::test {

struct FakeContext {
  std::atomic<int> launched = 0;
  std::atomic<int> finished = 0;  // In the order of their launches.
  std::atomic<bool> has_ended = false;
  std::atomic<int> context_marks = 0;
};

class FakeWork final : public producer::QueuedWork {
 public:
  FakeWork(std::shared_ptr<FakeContext> context, int last) : context_(std::move(context)), last_(last) {}
  bool is_done() override { return context_->has_ended || context_->finished >= last_; }

 private:
  std::shared_ptr<FakeContext> context_;
  int last_;
};

class FakeReceipt final : public producer::QueuedWork {
 public:
  FakeReceipt(std::shared_ptr<FakeContext> context, const detail::u64* word, detail::u64 count)
      : context_(std::move(context)), word_(word), count_(count) {}
  bool is_done() override { return context_->has_ended || detail::load_acquire(*word_) >= count_; }

 private:
  std::shared_ptr<FakeContext> context_;
  const detail::u64* word_;
  detail::u64 count_;
};

class FakeRing final : public producer::DeviceRing {
 public:
  FakeRing(std::shared_ptr<FakeContext> context, ring::Pages pages)
      : context_(std::move(context)), pages_(std::move(pages)), head_(pages_.view().header().tail) {}

  /// One short record, unless the stream's slot has closed.
  void write(detail::u32 stream, std::string_view text, detail::FrameKind kind = detail::FrameKind::text,
             detail::u32 launch = 0) {
    if (stream < closed_below_) return;
    const detail::u64 position = head_.fetch_add(detail::kBlockBytes);
    char* const place = pages_.view().at(position);
    new (place) detail::FrameHeader{.size = static_cast<detail::u32>(sizeof(detail::FrameHeader) + text.size()),
                                    .stream = stream,
                                    .lanes = 1,
                                    .kind = kind,
                                    .level = Level::info,
                                    .time = os::wall_time()};
    reinterpret_cast<detail::FrameHeader*>(place)->launch = launch;
    text.copy(place + sizeof(detail::FrameHeader), text.size());
    detail::store_release_shared(pages_.view().commit_word(position), position + detail::kBlockBytes);
  }
  /// As a kernel notes them.
  void drop(std::size_t slot, ring::Count count) { ring::device_slot(pages_, slot)->dropped = count; }
  void leave_a_hole() { head_ += detail::kBlockBytes; }

  ring::Pages& pages() override { return pages_; }
  void route(detail::WriterState& /*writer*/, std::size_t /*slot*/) override {}
  ring::Count close_slot(std::size_t /*slot*/, detail::u32 stream) override {
    closed_below_ = stream + 1;
    return {};
  }
  bool has_dropped() override { return false; }
  std::vector<ring::Count> drops() override { return {}; }
  detail::u64 head() override { return has_ended() ? ring::kAllThatIsLeft : head_.load(); }
  detail::u64 relayed() override { return ring::kAllThatIsLeft; }
  detail::TokenWriterState make_rows(std::span<const detail::TokenRow> /*rows*/) override { return {}; }
  void hand_over(const detail::TokenWriterState& /*batch*/, std::size_t /*row*/, detail::TokenRow /*next*/,
                 CUstream_st* /*cuda_stream*/) override {}
  void clear_rows(const detail::TokenWriterState& /*batch*/) override {}
  bool is_capturing(CUstream_st* /*cuda_stream*/) override { return false; }
  void follow_clock() override {}
  std::optional<std::string> fault() override { return has_ended() ? std::optional<std::string>("") : std::nullopt; }
  bool has_ended() override { return context_->has_ended; }
  producer::Work mark_context() override {
    ++context_->context_marks;
    return std::make_shared<FakeWork>(context_, context_->launched);
  }
  /// Every CUDA stream is idle, whatever the context is doing.
  std::optional<StreamWork> mark_stream(CUstream_st* /*cuda_stream*/) override {
    return StreamWork{0, std::make_shared<FakeWork>(context_, 0)};
  }
  std::optional<detail::u64> id_of(CUstream_st* cuda_stream) override {
    return reinterpret_cast<detail::u64>(cuda_stream);
  }
  detail::u64* receipt_on_device(detail::u32 index) override { return &pages_.view().header().receipts[index]; }
  producer::Work mark_receipt(producer::Receipts::Receipt receipt) override {
    return std::make_shared<FakeReceipt>(context_, receipt_on_device(receipt.index), receipt.count);
  }
  void tidy() override {}
  void retire() override {}

 private:
  std::shared_ptr<FakeContext> context_;
  ring::Pages pages_;
  std::atomic<detail::u64> head_;
  std::atomic<detail::u32> closed_below_ = 0;
};

class FakeGpu final : public producer::RingSource {
 public:
  FakeContext& context() { return *context_; }
  /// The newest.
  FakeRing& ring() const { return ring_ != nullptr ? *ring_ : throw Error("no ring has been made"); }
  /// Leaves the last one alive.
  void make_context() {
    context_ = std::make_shared<FakeContext>();
    ++id_;
  }
  void reset() {
    context_->has_ended = true;
    make_context();
  }

  detail::u64 current_context() const override { return id_; }
  std::unique_ptr<producer::DeviceRing> make_ring(ring::Pages pages,
                                                  const producer::DeviceRing::Settings& /*settings*/) const override {
    ++rings_asked_for;
    if (!refusal.empty()) throw Error(refusal);
    auto made = std::make_unique<FakeRing>(context_, std::move(pages));
    ring_ = made.get();
    return made;
  }

  std::string refusal;  // Unless it is empty, no ring can be made.
  mutable int rings_asked_for = 0;

 private:
  std::shared_ptr<FakeContext> context_ = std::make_shared<FakeContext>();
  detail::u64 id_ = 1;
  mutable FakeRing* ring_ = nullptr;
};

}  // namespace perdix::test
