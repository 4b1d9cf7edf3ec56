// The producer's part in a TokenBatch.
#include "producer/core.hpp"
#include "producer/warn.hpp"
#include "ring/annex.hpp"

namespace perdix::detail {

u32 ProducerCore::add_vocabulary(std::string_view table) {
  require_ownership();
  const std::scoped_lock held(mutex_);
  if (!accepts_streams_) throw Error("cannot make a batch: the producer has closed");
  ring::AnnexList list = ring::AnnexList::vocabularies(host_.pages().annex());
  u32 place = 0;
  std::size_t count = 0;
  while (const auto entry = list.at(place)) {
    if (*entry == table) return place;
    place = ring::AnnexList::after(place, *entry);
    ++count;
  }
  if (count == ring::kMostVocabularies) {
    throw Error("a producer has at most " + std::to_string(ring::kMostVocabularies) + " different vocabularies");
  }
  if (list.put(place, table)) return place;
  throw Error("there is no room for a vocabulary of " + std::to_string(table.size() >> 10) +
              " KiB: a producer's take at most " + std::to_string(list.capacity() >> 10) + " KiB in all" +
              (host_.pages().annex().size() < ring::kAnnexBytes ? ", under this 'ulimit -f'" : ""));
}

TokenRow ProducerCore::row_on(producer::DeviceRing& device, TokenRow row) {
  const auto stream = streams_.find(row.stream);
  if (stream == streams_.end()) return {};
  WriterState writer{};
  device.route(writer, stream->second.slot);
  stream->second.devices.insert(&device);
  return {writer.slot, row.stream, row.vocabulary};
}

ProducerCore::DeviceRows ProducerCore::copy_rows(std::span<const TokenRow> rows,
                                                 const std::function<int()>& current_device,
                                                 const MakeRing& make_ring) {
  const std::scoped_lock held(mutex_);
  if (!accepts_streams_) return {};
  try {
    producer::DeviceRing& device = ring_of(current_device(), make_ring);
    std::vector<TokenRow> copies;
    for (const TokenRow& row : rows) copies.push_back(row_on(device, row));
    return {&device, device.make_rows(copies)};
  } catch (const Error& error) {
    for (const TokenRow& row : rows) note_unreachable(row.stream, error.what());
    return {.failure = error.what()};
  }
}

/// Returns a mark that the GPU passes once the row has been replaced. Nothing if the GPU has failed.
std::optional<u64> ProducerCore::hand_over_on_device(const Handover& handover) {
  const DeviceRows& rows = *handover.rows;
  std::string failure = rows.failure;
  try {
    if (rows.ring != nullptr) {
      return rows.ring->hand_over(rows.writer, handover.row, row_on(*rows.ring, handover.next), handover.cuda_stream);
    }
  } catch (const Error& error) {
    if (!rows.ring->fault()) throw;
    failure = error.what();
  }
  note_unreachable(handover.next.stream, failure);
  return std::nullopt;
}

void ProducerCore::hand_over(const Handover& handover) {
  const std::scoped_lock held(mutex_);
  const auto next = streams_.find(handover.next.stream);
  if (handover.next.stream != 0 && (next == streams_.end() || next->second.awaited_work)) {
    throw Error("a row cannot be handed to a stream that has closed");
  }
  if (!accepts_streams_) return;
  producer::DeviceRing* device = handover.rows != nullptr ? handover.rows->ring : nullptr;
  if (device != nullptr && device->is_capturing(handover.cuda_stream)) {
    throw Error("a row cannot be handed on while a CUDA graph is being captured; do it between replays");
  }
  if (next != streams_.end()) {
    const streams::Tokens tokens{handover.next.vocabulary, handover.decoding, {}, next->second.opened};
    queue(FrameKind::decoding, next->first, ring::encode(tokens));
  }
  const std::optional<u64> mark = handover.rows != nullptr ? hand_over_on_device(handover) : std::nullopt;
  // The reader may end the stream at any token, so Writers of it have to know that they are too late.
  if (next != streams_.end()) store_relaxed(handover.next.slot->closed_below, u64{next->first} + 1);

  const auto previous = streams_.find(handover.previous);
  if (mark) {
    handovers_.push_back({device, *mark, handover.previous});
    if (previous != streams_.end()) previous->second.awaited_work.emplace();
  } else if (previous != streams_.end()) {
    end_stream(handover.previous);
  }
  end_streams_whose_work_is_done();
}

void ProducerCore::end_streams_whose_rows_have_gone() {
  std::erase_if(handovers_, [this](const PendingHandover& handover) {
    if (!handover.device->has_passed(handover.mark)) return false;
    if (streams_.contains(handover.previous)) end_stream(handover.previous);
    return true;
  });
}

void ProducerCore::close_rows(const std::vector<u32>& streams, const DeviceRows* rows) noexcept try {
  std::unique_lock held(mutex_);
  if (!accepts_streams_) return;
  producer::DeviceRing* device = rows != nullptr ? rows->ring : nullptr;
  Marks marks;
  if (device != nullptr) marks[device] = device->mark_work();
  for (const u32 id : streams) {
    streams_.at(id).awaited_work = marks;
    closing_streams_.insert(id);
  }
  // A graph may be replayed later still, when the rows' slots are other streams'.
  if (device != nullptr) closing_rows_.push_back({*rows, marks[device]});
  held.unlock();
  await_work(marks);
  held.lock();
  if (device != nullptr) await_relays(held, false);
  end_streams_whose_work_is_done();
} catch (const std::exception& error) {
  producer::warn(std::string("cannot close a batch: ") + error.what());
}

void ProducerCore::clear_rows_whose_work_is_done() {
  std::erase_if(closing_rows_, [](const ClosingRows& closing) {
    if (!closing.rows.ring->await_work(closing.mark, {})) return false;
    closing.rows.ring->clear_rows(closing.rows.writer);
    return true;
  });
}

}  // namespace perdix::detail
