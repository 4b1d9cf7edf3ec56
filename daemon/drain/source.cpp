#include "daemon/drain/source.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "daemon/common/log.hpp"
#include "daemon/drain/naming.hpp"
#include "os/clock.hpp"
#include "ring/ledger.hpp"
#include "streams/name.hpp"

namespace perdix::daemon {

using history::kUnnamedStreams;
using records::Corrupt;
using records::FrameKind;

Source::Source(history::Store& store, u64 producer, std::atomic<u64>& failed_writes, IsKilled is_killed)
    : store_(store),
      producer_(producer),
      failed_writes_(failed_writes),
      is_killed_(std::move(is_killed)),
      log_(store, producer),
      sequencer_(rings_,
                 {[this](u32 ring, const records::Frame& frame) { take_in_order({ring, frame}); },
                  [this](u32 stream, ring::Count missing) { count_as_dropped(stream, missing, os::wall_time()); }}),
      ended_(is_finished()) {}

void Source::add(ring::Pages pages) {
  if (pages.identity().producer != producer_) throw Corrupt("the ring belongs to another producer");
  const u32 index = pages.identity().index;
  const auto& positions = log_.log().ring_positions;
  const auto stored_of = [&](u32 ring) { return positions.contains(ring) ? positions.at(ring) : 0; };
  const u64 stored = stored_of(index);
  const bool is_first_host_ring = index == ring::kHostRing && !rings_.has_host_ring();
  detail::RingHeader& header = pages.view().header();
  has_discarded_ = has_discarded_ || detail::load_relaxed(header.discards) != 0;
  const ring::Annex annex = pages.annex();
  const ring::Annex ledger = pages.ledger();
  ring::FrameReader reader(std::move(pages), stored);
  if (is_first_host_ring) {
    definitions_ = ring::Definitions(annex);
    ledger_ = ledger;
  }
  // An earlier daemon released frames that history does not have, and their count went with that daemon.
  if (reader.position() > stored && !ended_ && !rings_.positions().contains(index) &&
      !std::exchange(has_noted_loss_, true)) {
    if (has_discarded_) detail::store_relaxed(header.has_lost_counts, 1);
    log_.note_unknown_loss(has_discarded_ ? history::kDiscardedUncounted : history::kDamagedUncounted, os::wall_time());
  }
  has_lost_counts_ = has_lost_counts_ || detail::load_relaxed(header.has_lost_counts) != 0;
  rings_.add(std::move(reader));
  if (is_first_host_ring && !ended_) sequencer_.use_holding_area(stored_of(ring::kHoldingArea));
}

void Source::add_pipe(u32 stream, os::Fd pipe) {
  struct stat file{};
  const bool is_pipe = fstat(pipe.get(), &file) == 0 && S_ISFIFO(file.st_mode);
  if (is_pipe && pipes_.size() < kMaxPipes) pipes_[stream] = std::move(pipe);
}

void Source::take_pipes() {
  constexpr std::size_t kPipeBytes = std::size_t{64} << 10;
  for (const auto& [stream, pipe] : std::exchange(pipes_, {})) {
    const history::StreamState* const state = log_.state_of(stream);
    if (ended_ || state == nullptr || state->ending() != nullptr || fcntl(pipe.get(), F_SETFL, O_NONBLOCK) != 0)
      continue;
    std::string text(kPipeBytes, '\0');
    text.resize(std::max<ssize_t>(read(pipe.get(), text.data(), text.size()), 0));
    if (text.empty()) continue;
    const std::string frame =
        records::make_frame({.stream = stream, .level = Level::info, .time = os::wall_time()}, text);
    take({ring::kHostRing, records::Frame::parse(frame)});
    commit();
  }
}

void Source::open_stream(const records::Frame& frame) {
  const u32 stream = frame.header().stream;
  ring::Opening opening = ring::parse_opening(frame);
  try {
    streams::check_name(opening.name);
    streams::check_labels(opening.labels);
  } catch (const Error& error) {
    throw Corrupt(error.what());
  }
  // Frames can come first, if the ring was too full for the opening. The stream has had a stand-in name since.
  const history::StreamState* known = store_.find({producer_, stream});
  if (known != nullptr && known->name() != history::stand_in_definition({producer_, stream}, 0).name) {
    throw Corrupt("a stream is opened twice");
  }
  if (opening.exclusive && store_.is_live(opening.name)) return;

  settle_name(store_, opening, stream, rings_.host().pages().view().header());
  const std::string& name = opening.name;
  log::debug("producer " + streams::producer_text(producer_) + " opens " + streams::quoted(name));
  const u64 now = std::max(os::wall_time(), store_.next_opening());
  log_.open(stream, {name, store_.next_run(name), std::move(opening.labels), now, opening.job});
}

void Source::note_live(u32 stream, FrameKind kind) {
  const auto place = std::ranges::lower_bound(live_streams_, stream);
  if (place != live_streams_.end() && *place == stream) return;
  live_streams_.insert(place, stream);
  // An earlier daemon may have held its opening only in memory, and the count of what it dropped.
  if (has_lost_counts_ && kind != FrameKind::open && kind != FrameKind::end &&
      store_.find({producer_, stream}) == nullptr) {
    log_.note_lost_opening(stream, os::wall_time());
  }
  // With some slack, since ends may wait for room in the ring while new streams' records get in.
  if (live_streams_.size() > ring::kMaxLiveStreams / 4 * 5) throw Corrupt("it has too many live streams");
}

/// Never in the future: streams are dated, ordered and expired by the times of their chunks.
u64 Source::time_of(const records::Frame& frame) {
  if (frame.header().time > now_) now_ = os::wall_time();
  return std::min(frame.header().time, now_);
}

void Source::count_as_dropped(u32 stream, ring::Count count, u64 time) {
  log_.note_drops(stream, history::kDiscarded, log_.dropped(stream, history::kDiscarded) + count, time);
}

void Source::take_drops(const records::Frame& frame, u64 time) {
  const auto drops = ring::parse_control<ring::Drops>(frame);
  log_.note_drops(frame.header().stream, drops.ring, drops.count, time);
}

void Source::take_in_order(const ring::RingSet::Taken& taken) {
  const records::Frame& frame = taken.frame;
  if (frame.header().kind == FrameKind::drops) return take_drops(frame, time_of(frame));
  take_records(taken, time_of(frame), true);
  bytes_in_order_ += frame.bytes().size();
  if (bytes_in_order_ < kChunkBytes) return;
  bytes_in_order_ = 0;
  log_.end_chunks();
}

void Source::take_records(const ring::RingSet::Taken& taken, u64 time, bool is_copied) {
  const records::Frame& frame = taken.frame;
  const u32 stream = frame.header().stream;
  // The two counts are read apart, so bytes may run ahead. They then go with the next record that is dropped.
  if (const ring::Count dropped = frame.dropped();
      dropped.records != 0 && dropped.records > log_.dropped(stream, taken.ring).records) {
    log_.note_drops(stream, taken.ring, dropped, time);
  }
  if (frame.kind().has_format) {
    const u64 format = frame.format().id;
    const std::string* const definition = definitions_.find(taken.ring, format);
    if (definition == nullptr) {
      if (!std::exchange(has_lacked_format_, true)) {
        log::warn("producer " + streams::producer_text(producer_) +
                  " uses a format that it has not defined; those records are dropped, and counted");
      }
      count_as_dropped(stream, frame.count(), time);
      return;
    }
    if (log_.is_first_use(stream, format, time)) {
      log_.add_copy(stream, ring::Definitions::frame_for(frame, *definition), {}, time);
    }
  }
  const ring::Count count = frame.count();
  if (is_copied) {
    log_.add_copy(stream, std::string(frame.bytes()), count, time);
  } else {
    log_.add(stream, frame.bytes(), count, time);
  }
  if (tokens_.has_any()) tokens_.note_others(stream, count.records, time);
  // A token stream's checkpoints are its decoder's.
  if (Alarms::wants(frame) && !tokens_.is_decoding(stream)) [[unlikely]] {
    alarms_.take(frame, time);
  }
}

bool Source::take_tokens(const ring::RingSet::Taken& taken, u64 time) {
  bool goes_on = true;
  taken.frame.for_each_token([&](const detail::TokenRecord& record) {
    if (record.stream == 0) throw Corrupt("a token names no stream");
    const history::StreamState* state = log_.state_of(record.stream);
    if ((state != nullptr && state->ending() != nullptr) || tokens_.has_ended(record.stream))
      return;  // A row's padding.
    note_live(record.stream, FrameKind::tokens);
    sequencer_.stop_waiting(record.stream);  // Any token can end its stream.
    goes_on = tokens_.take(record, taken.ring, time) && goes_on;
  });
  last_stream_ = 0;
  return goes_on;
}

streams::Ending Source::with_cause(streams::Ending ending) {
  ending.killed |=
      is_failure(ending) && is_killed_ && rings_.has_host_ring() && is_killed_(rings_.host().pages().view().header());
  return ending;
}

void Source::finish(const streams::Ending& ending, u64 time) {
  sequencer_.end_all();
  tokens_.finish_all(time);
  log_.finish(with_cause(ending), time);
  ended_ = true;
}

bool Source::take(const ring::RingSet::Taken& taken) {
  const records::Frame& frame = taken.frame;
  const detail::FrameHeader& header = frame.header();
  if (ended_) throw Corrupt("its log has been closed already, as its lock file was missing");
  const u64 time = time_of(frame);
  if (header.kind == FrameKind::tokens) return take_tokens(taken, time);
  if (header.kind == FrameKind::definition) {
    definitions_.learn(taken.ring, frame);
    return true;
  }
  if (header.stream == 0 && header.kind != FrameKind::close) throw Corrupt("a frame names no stream");
  if (header.stream != last_stream_ && header.stream != 0) {
    if (!tokens_.has_ended(header.stream)) {
      note_live(header.stream, header.kind);
      last_stream_ = header.stream;
    } else if (header.kind != FrameKind::open && header.kind != FrameKind::end && header.kind != FrameKind::close) {
      return true;
    }
  }

  if (!frame.kind().is_in_rings) throw Corrupt("a frame is of a kind that only history has");
  if (taken.ring == ring::kHostRing && header.kind < FrameKind::open) read_through_ = time;
  if (sequencer_.wants(frame)) [[unlikely]] {
    sequencer_.take(taken.ring, frame, time);
    return true;
  }
  switch (header.kind) {
    case FrameKind::decoding: tokens_.begin(header.stream, ring::parse_decoding(frame), time); return true;
    case FrameKind::drops: take_drops(frame, time); return true;
    case FrameKind::checkpoint: log_.add(header.stream, ring::parse_checkpoint(frame), time); return true;
    // The rest change which names are live. That has to be in the store before the next name is given.
    case FrameKind::open: open_stream(frame); return false;
    case FrameKind::end:
      if (const auto found = std::ranges::equal_range(live_streams_, header.stream); !found.empty()) {
        live_streams_.erase(found.begin());
      }
      last_stream_ = 0;
      pipes_.erase(header.stream);
      sequencer_.end(header.stream);
      alarms_.end(header.stream);
      tokens_.finish(header.stream, time);
      log_.end(header.stream, with_cause(ring::parse_ending(frame)), time);
      return false;
    case FrameKind::close: finish({}, time); return false;
    case FrameKind::barrier:
    case FrameKind::padding: throw Corrupt("a frame that only orders a ring has left it");
    default: take_records(taken, time); return true;
  }
}

bool Source::commit(bool has_moved) {
  tokens_.store_changes();
  bool is_stored = true;
  try {
    // Frames that store nothing move the positions too, and history has to keep up with what is released.
    if (log_.has_pending() || (has_moved && !ended_ && log_.log().last_segment != 0)) {
      ring::Positions positions = rings_.positions();
      if (const std::optional<u64> batch = sequencer_.changed_batch()) positions[ring::kHoldingArea] = *batch;
      log_.commit(positions);
    }
    if (std::exchange(failing_, false)) log::info("writing history works again");
  } catch (const Error& error) {
    if (!std::exchange(failing_, true)) log::error(std::string(error.what()) + "; output is dropped, and counted");
    ++failed_writes_;
    is_stored = false;
  }
  sequencer_.commit();
  return is_stored;
}

/// Writers have to wait for the room that a batch holds, and the cap is applied only after it.
std::size_t Source::batch_bytes() const {
  return std::clamp<u64>(std::min(rings_.capacity() / 4, log_.segment_bytes() / 16), kChunkBytes, kLargestBatch);
}

Source::Gathered Source::gather(std::span<char> buffer) {
  const std::size_t most = batch_bytes();
  std::size_t used = 0;
  u32 ring = ring::kHostRing;
  const auto gathered = [&] { return used + log_.copied_bytes() + tokens_.checkpoint_bytes(); };
  for (;; log_.end_chunks()) {
    // A chunk is what damage costs and what a client holds, so it does not grow with the batch.
    for (const std::size_t limit = std::min(gathered() + kChunkBytes, most); gathered() < limit;) {
      const auto taken = rings_.next(&buffer[used]);
      if (!taken) return {Pass::emptied};
      if (!take(*taken)) return {Pass::more};
      used += taken->frame.bytes().size();
      ring = taken->ring;
    }
    if (gathered() >= most) return {Pass::more, used != 0 ? std::optional(ring) : std::nullopt};
  }
}

bool Source::commit_in(Flood flood) {
  const std::size_t bytes = batch_bytes();
  bool is_stored = false;
  const ring::CopiedFrames& next =
      flood.read_ahead->overlap([&] { is_stored = commit(true); },
                                [&](ring::CopiedFrames& ahead) { rings_.read_ahead(flood.ring, bytes, ahead); });
  rings_.take_from(flood.ring, next.entries);
  // With nothing left in its ring the producer may sleep, and no pass would come to end the loan.
  if (!next.entries.empty()) flood_ = std::move(flood);
  return is_stored;
}

Source::Pass Source::pass(std::span<char> buffer, ReadAhead& read_ahead, const std::function<void()>& before_release) {
  const u64 start = rings_.position();
  Gathered batch{};
  try {
    sequencer_.resume();
    batch = gather(buffer);
    const bool are_empty = batch.pass == Pass::emptied;
    if (awaits_kernels()) sequencer_.expire(are_empty ? os::wall_time() : read_through_, are_empty);
  } catch (const Corrupt&) {
    commit();  // The frames before the bad one are good, and lie in the buffer.
    throw;
  }
  ReadAhead::Loan loan;
  if (std::optional<Flood> flood = std::exchange(flood_, std::nullopt)) {
    rings_.take_from(flood->ring, {});  // What is left of it is still in the ring.
    loan = std::move(flood->read_ahead);
  }
  if (rings_.position() == start) {
    return (has_backlog() || sequencer_.changed_batch()) && commit() ? Pass::emptied : Pass::idle;
  }
  if (batch.flooding_ring && !loan) loan = read_ahead.borrow();
  // Openings and ends wait for the disk, so they are no failure of the producer's: a job may start on a full disk.
  const bool has_output = log_.has_pending_frames();
  const bool is_stored =
      batch.flooding_ring && loan ? commit_in({std::move(loan), *batch.flooding_ring}) : commit(true);
  if (!is_stored && has_output) rings_.count_discard();
  before_release();
  rings_.release();
  return batch.pass;
}

void Source::take_ledger_frame(const std::string& bytes) {
  const records::Frame frame = records::Frame::parse(bytes);
  const detail::FrameHeader& header = frame.header();
  if (frame.kind().holds != records::Kind::Holds::control || frame.only_record().size() > ring::kLargestControl) {
    throw Corrupt("its ledger holds what is no control frame");
  }
  // The producer may have died between sending a frame and striking it from the ledger.
  const history::StreamState* known = log_.state_of(header.stream);
  if (ended_ ||
      (known != nullptr && (known->ending() != nullptr || (header.kind == FrameKind::open && known->is_named()))))
    return;
  if (!take({ring::kHostRing, frame})) commit();
}

void Source::take_ledger() {
  if (ended_) return;
  ring::Ledger ledger = ring::read_ledger(std::exchange(ledger_, {}).map().bytes);
  const u64 now = os::wall_time();
  const auto control = [now](FrameKind kind, u64 stream, std::string_view payload) {
    return records::make_frame({.stream = static_cast<u32>(stream), .kind = kind, .time = now}, payload);
  };
  const auto drops = [&](u64 stream, ring::Count count, u32 index = ring::kHostRing) {
    return control(FrameKind::drops, stream, os::bytes_of(ring::Drops{index, count}));
  };
  std::vector<std::string> totals;
  totals.reserve(ledger.slots.size());
  for (const ring::LedgerSlot& slot : ledger.slots) totals.push_back(drops(slot.stream, slot.dropped));
  for (const auto& [index, reader] : rings_.devices()) {
    for (const ring::LedgerSlot& slot : ring::read_device_slots(reader.pages())) {
      totals.push_back(drops(slot.stream, slot.dropped, index));
    }
  }
  if (ledger.unnamed_streams != 0) {
    const streams::Ending ending{.reason = "it stands for " + streams::counted(ledger.unnamed_streams, "stream") +
                                           " whose names perdixd was too far behind to take"};
    totals.push_back(control(FrameKind::open, kUnnamedStreams,
                             ring::encode(ring::Opening{"unnamed/" + streams::producer_text(producer_) + "/rest"})));
    totals.push_back(drops(kUnnamedStreams, ledger.unnamed_drops));
    totals.push_back(control(FrameKind::end, kUnnamedStreams, ring::encode(ending)));
  }
  const auto is_close = [](const std::string& bytes) {
    return records::Frame::parse(bytes).header().kind == FrameKind::close;
  };
  ledger.frames.insert(std::ranges::find_if(ledger.frames, is_close), totals.begin(), totals.end());
  for (const std::string& frame : ledger.frames) take_ledger_frame(frame);
  commit();
}

void Source::stand_in_for_unseen_streams() {
  if (ended_ || log_.log().has_live_stream()) return;
  const std::string name = "unnamed/" + streams::producer_text(producer_) + "/unseen";
  log_.open(history::kUnseenStreams, {name, 1, {}, std::max(os::wall_time(), store_.next_opening())});
}

void Source::lose(const std::string& reason) {
  const std::string fault = streams::escaped(rings_.fault());
  if (!ended_) finish({.lost = true, .reason = fault.empty() ? reason : reason + "; " + fault}, os::wall_time());
  commit();
  definitions_ = {};
  ledger_ = {};
  pipes_.clear();
  sequencer_.leave_holding_area();
  rings_.clear();
  flood_.reset();
}

}  // namespace perdix::daemon
