// The producer's part in a TokenBatch.
#include "producer/console.hpp"
#include "producer/core.hpp"
#include "ring/annex.hpp"

namespace perdix::detail {

u32 ProducerCore::add_vocabulary(std::string_view table) {
  require_ownership();
  const std::scoped_lock held(mutex_);
  if (is_closing_) throw Error("cannot make a batch: the producer has closed");
  const ring::MappedAnnex annex = host_.pages().annex().map();
  ring::AnnexList list = ring::AnnexList::vocabularies(annex.bytes);
  u32 place = 0;
  std::size_t count = 0;
  while (const auto entry = list.at(place)) {
    if (*entry == table) return place;
    place = ring::AnnexList::after(place, *entry);
    ++count;
  }
  if (count == ring::kMaxVocabularies) {
    throw Error("a producer has at most " + std::to_string(ring::kMaxVocabularies) + " different vocabularies");
  }
  if (list.put(place, table)) return place;
  throw Error("there is no room for a vocabulary of " + std::to_string(table.size() >> 10) +
              " KiB: a producer's take at most " + std::to_string(list.capacity() >> 10) + " KiB in all" +
              (annex.bytes.size() < ring::kAnnexBytes ? ", under this 'ulimit -f'" : ""));
}

TokenRow ProducerCore::row_on(const std::shared_ptr<producer::Access>& batch, TokenRow row) {
  const auto stream = streams_.find(row.stream);
  if (stream == streams_.end()) return {};
  WriterState writer{};
  batch->ring->route(writer, stream->second.slot);
  ring::give_slot(ring::device_slot(batch->ring->pages(), stream->second.slot), stream->first);
  stream->second.devices.try_emplace(batch->ring);
  stream->second.batch = batch;
  return {writer.slot, row.stream, row.vocabulary};
}

void ProducerCore::copy_rows(std::span<const TokenRow> rows, std::optional<DeviceRows>& copy,
                             const producer::RingSource& source, Handle handle) {
  const std::scoped_lock held(mutex_);
  if (is_closing_) return;
  if (!copy || (copy->access && copy->access->ring->has_ended())) {
    try {
      const auto access = std::make_shared<producer::Access>(producer::Access{&ring_of(source)});
      std::vector<TokenRow> copies;
      for (const TokenRow& row : rows) copies.push_back(row_on(access, row));
      copy = {access, access->ring->make_rows(copies)};
    } catch (const Error& error) {
      for (const TokenRow& row : rows) note_unreachable(row.stream, error.what());
      copy = {.failure = error.what()};
    }
  }
  if (copy->access && handle == Handle::shared) copy->access->is_shared = true;
}

/// Returns what the GPU passes once the row has been replaced. Nothing if its context has failed or ended.
producer::Marks ProducerCore::hand_over_on_device(const Handover& handover) {
  const DeviceRows& rows = *handover.rows;
  producer::DeviceRing* const device = rows.access ? rows.access->ring : nullptr;
  if (device != nullptr && device->has_ended()) return {};  // The next writer copies all the rows anew.
  std::string failure = rows.failure;
  try {
    if (device != nullptr) {
      device->hand_over(rows.writer, handover.row, row_on(rows.access, handover.next), handover.cuda_stream);
      const std::optional<producer::Mark> mark = rows.access->note_launch(handover.cuda_stream);
      return {mark ? *mark : producer::Mark{device, device->mark_context(), true}};
    }
  } catch (const Error& error) {
    if (!device->fault()) throw;
    failure = error.what();
  }
  note_unreachable(handover.next.stream, failure);
  return {};
}

void ProducerCore::hand_over(const Handover& handover) {
  const std::scoped_lock held(mutex_);
  const auto next = streams_.find(handover.next.stream);
  if (handover.next.stream != 0 && (next == streams_.end() || next->second.awaited_work)) {
    throw Error("a row cannot be handed to a stream that has closed");
  }
  if (is_closing_) return;
  if (handover.rows != nullptr && handover.rows->access &&
      handover.rows->access->ring->is_capturing(handover.cuda_stream)) {
    throw Error("a row cannot be handed on while a CUDA graph is being captured; do it between replays");
  }
  if (next != streams_.end()) {
    const streams::Tokens tokens{handover.next.vocabulary, handover.decoding, {}, next->second.opened};
    queue(FrameKind::decoding, next->first, ring::encode(tokens));
  }
  producer::Marks marks = handover.rows != nullptr ? hand_over_on_device(handover) : producer::Marks();
  // The reader may end the stream at any token, so Writers of it have to know that they are too late.
  if (next != streams_.end()) store_relaxed(handover.next.slot->closed_below, u64{next->first} + 1);

  if (streams_.contains(handover.previous)) begin_closing(handover.previous, std::move(marks));
  end_streams_whose_work_is_done();
}

void ProducerCore::close_rows(const std::vector<u32>& streams, const DeviceRows* rows, producer::Marks marks,
                              std::string_view reason) noexcept try {
  std::unique_lock held(mutex_);
  if (is_closing_) return;
  const bool is_on_device = rows != nullptr && rows->access;
  if (is_on_device) {
    // Where every row has been released, the program's kernels have nothing left to write to.
    if (streams.empty()) rows->access->is_shared = false;
    if (!has_given_up_kernels_) producer::Marker().add(*rows->access, marks);
    // A graph may be replayed later still, when the rows' slots are other streams'.
    closing_rows_.push_back({*rows, marks});
  }
  for (const u32 id : streams) {
    set_reason(id, reason);
    begin_closing(id, marks);
  }
  await_kernels(held, marks);
  if (is_on_device) await_relays(held, false);
  end_streams_whose_work_is_done();
  await_echo(held, streams);
} catch (const std::exception& error) {
  producer::warn(std::string("cannot close a batch: ") + error.what());
}

void ProducerCore::clear_rows_whose_work_is_done() {
  std::erase_if(closing_rows_, [](const ClosingRows& closing) {
    if (!producer::are_done(closing.marks)) return false;
    closing.rows.access->ring->clear_rows(closing.rows.writer);
    return true;
  });
}

}  // namespace perdix::detail
