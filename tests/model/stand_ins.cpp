#include "model/stand_ins.hpp"

#include <array>

#include "os/process.hpp"
#include "producer/console.hpp"
#include "producer/last_words.hpp"
#include "streams/name.hpp"

namespace perdix {
namespace model {
namespace {

constexpr u64 kLargestModelRing = 2048;

struct Memory {
  alignas(detail::kCacheLine) char pages[detail::RingView::mapping_bytes(kLargestModelRing)];
  u64 capacity;
};

std::array<Memory, 2> memories;
char* next_mapping = nullptr;
Word raised = 0;
bool reader_sleeps = false;

}  // namespace

detail::RingView new_ring(u32 index, u64 capacity) {
  require(capacity <= kLargestModelRing, "the ring is too large for the model");
  Memory& memory = memories.at(index) = {.capacity = capacity};
  raised = 0;
  reader_sleeps = false;

  const detail::RingView ring{memory.pages, capacity};
  name_words(&ring.header().tail, 1, "tail");
  name_words(&ring.header().awaited, 1, "awaited");
  name_words(&ring.commit_word(0), capacity / detail::kBlockBytes, "commit");
  name_words(&raised, 1, "eventfd");
  watch_payload(ring.at(0), capacity);
  return ring;
}

ring::Pages map_ring(u32 index) { return ring::Pages::create(1, index, memories.at(index).capacity); }

void await_reader_event() {
  Word count = 0;
  while (exchange(&raised, &count, 0, false, __ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE)) {
    reader_sleeps = true;
    sleep();
  }
  add(&raised, 0 - count, __ATOMIC_RELAXED);
}

}  // namespace model

ring::Pages::Pages(os::Fd file, os::Mapping mapping, const detail::RingIdentity& identity, u64 trailing_bytes)
    : file_(std::move(file)), mapping_(std::move(mapping)), identity_(identity), trailing_bytes_(trailing_bytes) {}

ring::Pages ring::Pages::create(u64 producer, u32 index, u64 capacity, bool /*with_annex*/) {
  model::next_mapping = model::memories.at(index).pages;
  return {os::Fd(),
          os::Mapping(os::Fd(), detail::RingView::mapping_bytes(capacity)),
          {detail::kRingMagic, detail::kRingVersion, index, producer, capacity},
          0};
}

os::Mapping::Mapping(const Fd& /*file*/, std::size_t size, std::size_t /*offset*/)
    : data_(model::next_mapping), size_(size) {}
os::Mapping::~Mapping() { data_ = nullptr; }
void os::Fd::reset() { fd_ = -1; }

std::string streams::escaped(std::string_view text) { return std::string(text); }

void os::raise_event(int fd) {
  if (fd != model::kReaderEvent) return;
  model::add(&model::raised, 1, __ATOMIC_RELEASE);
  if (std::exchange(model::reader_sleeps, false)) model::wake(0);
}

void producer::await_storage_of_error() {}
void producer::warn(const std::string& /*message*/) {}

pid_t os::thread_id() { return 1; }

}  // namespace perdix
