#include "history/stream_state.hpp"

#include <algorithm>
#include <array>
#include <tuple>

#include "os/bytes.hpp"
#include "streams/name.hpp"

namespace perdix::history {
namespace {

template <class Parse>
auto if_it_parses(Parse parse) -> std::optional<decltype(parse())> {
  try {
    return parse();
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// The copy that an earlier stream got, if the value is among the few that were last asked for.
template <class T, class Identity = std::identity>
std::shared_ptr<const T> shared(T value, Identity identity = {}) {
  thread_local std::array<std::shared_ptr<const T>, 16> recent;
  const auto is_same = [&](const auto& each) { return each && identity(*each) == identity(value); };
  const auto found = std::find_if(recent.begin(), recent.end() - 1, is_same);
  if (!is_same(*found)) *found = std::make_shared<const T>(std::move(value));
  std::rotate(recent.begin(), found, found + 1);
  return recent.front();
}

std::shared_ptr<const streams::Ending> shared_ending(streams::Ending ending) {
  return shared(std::move(ending),
                [](const auto& each) { return std::tie(each.lost, each.reason, each.exit, each.killed); });
}

/// Token streams that have ended differ only in their numbers.
std::shared_ptr<const streams::Checkpoint> shared_checkpoint(streams::Checkpoint checkpoint) {
  if (!checkpoint.tokens || !checkpoint.tokens->state.empty()) {
    return std::make_shared<const streams::Checkpoint>(std::move(checkpoint));
  }
  return shared(std::move(checkpoint), [](const streams::Checkpoint& each) {
    const streams::Tokens& tokens = each.tokens.value();
    return std::tie(tokens.vocabulary, tokens.decoding.end_tokens, tokens.decoding.stop, tokens.decoding.skip_special,
                    tokens.finish);
  });
}

void append_sized(std::string& out, std::string_view text) {
  out.append(os::bytes_of(static_cast<u32>(text.size()))).append(text);
}

std::string take_sized(std::string_view& rest) {
  const std::string_view text = rest.substr(sizeof(u32), os::load<u32>(rest));
  rest.remove_prefix(sizeof(u32) + text.size());
  return std::string(text);
}

void raise_to(Count& known, Count running) {
  known = {std::max(known.records, running.records), std::max(known.bytes, running.bytes)};
}

const Drops& no_drops() {
  static const Drops none;
  return none;
}

}  // namespace

Count total_of(const Drops& drops) {
  Count total{};
  for (const auto& [ring, count] : drops) total = total + count;
  return total;
}

streams::Definition stand_in_definition(streams::Key key, u64 time) {
  return {.name = "unnamed/" + streams::producer_text(key.producer) + "/" + std::to_string(key.stream), .opened = time};
}

streams::Ending stand_in_ending() { return {.lost = true, .reason = "its end is damaged"}; }

void StreamState::apply(streams::Key key, const ChunkHeader& header, std::string_view payload) {
  if (header.in_sequence() && header.sequence >= end.chunk) {
    end = header.next();
    set_unwritten({});
    may_lack_tail = false;
  }
  updated = std::max(updated, header.time);
  if (header.kind == ChunkKind::open) {
    define(key, payload);
  } else if (header.kind == ChunkKind::gap && payload.size() == sizeof(StoredGap)) {
    const StoredGap gap = parse_gap(payload);
    set_dropped(gap.ring, gap.running);
  } else if (header.kind == ChunkKind::end) {
    end_with(payload, header.sequence);
  } else if (header.kind == ChunkKind::checkpoint && header.sequence >= checkpoint_chunk()) {
    set_checkpoint(payload, header.sequence, header.before.bytes);
  }
}

void StreamState::define(streams::Key key, std::string_view payload) {
  if (is_named_) return;
  auto parsed = if_it_parses([&] { return parse_definition(payload); });
  if (!parsed) return;
  is_named_ = !parsed->name.starts_with("unnamed/") || parsed->name != stand_in_definition(key, 0).name;
  set_definition(std::move(*parsed));
  if (!ending_) rare().definition_text = payload;
}

void StreamState::set_definition(streams::Definition definition) {
  std::string labels;
  if (definition.imported) append_sized(labels, definition.imported->host);
  for (const auto& [key, value] : definition.labels) {
    append_sized(labels, key);
    append_sized(labels, value);
  }
  labels.shrink_to_fit();
  labels_ = labels.empty() ? nullptr : shared(std::move(labels));
  name_ = std::move(definition.name);
  name_.shrink_to_fit();
  run_ = definition.run;
  opened_ = definition.opened;
  opened_there_ = definition.first_opened();
  job_ = definition.job;
  is_imported_ = definition.imported.has_value();
}

std::optional<std::string> StreamState::named_by(std::string_view label) const {
  if (!labels_ || labels_->find(label) == std::string::npos) return std::nullopt;
  const streams::Definition whole = definition();
  const auto found = whole.labels.find(std::string(label));
  if (found == whole.labels.end()) return std::nullopt;
  return (whole.imported ? whole.imported->host + "/" : "") + found->second;
}

streams::Definition StreamState::definition() const {
  streams::Definition definition{name_, run_, {}, opened_, job_};
  std::string_view rest = labels_ ? *labels_ : std::string_view();
  if (is_imported_) definition.imported = {take_sized(rest), opened_there_};
  while (!rest.empty()) {
    std::string key = take_sized(rest);
    definition.labels.emplace(std::move(key), take_sized(rest));
  }
  return definition;
}

std::string StreamState::definition_text() const {
  return rare_ && !rare_->definition_text.empty() ? rare_->definition_text : encode(definition());
}

void StreamState::end_with(std::string_view payload, std::optional<u64> chunk) {
  if (has_end_chunk_) return;
  ending_ = shared_ending(if_it_parses([&] { return parse_ending(payload); }).value_or(stand_in_ending()));
  has_end_chunk_ = chunk.has_value();
  end_chunk_ = chunk.value_or(0);
  if (!rare_) return;
  std::string().swap(rare_->definition_text);
  if (rare_->dropped.empty() && rare_->unwritten == Count{}) rare_.reset();
}

void StreamState::set_checkpoint(std::string_view payload, u64 chunk, u64 at) {
  if (auto parsed = if_it_parses([&] { return parse_checkpoint(payload, at); }))
    set_checkpoint(std::move(*parsed), chunk);
}

void StreamState::set_checkpoint(streams::Checkpoint checkpoint, u64 chunk) {
  LastCheckpoint last{.chunk = chunk, .at = std::exchange(checkpoint.at, 0)};
  if (checkpoint.tokens) {
    last.began = std::exchange(checkpoint.tokens->began, 0);
    last.first = std::exchange(checkpoint.tokens->first, 0);
    last.last = std::exchange(checkpoint.tokens->last, 0);
    last.others = std::exchange(checkpoint.tokens->others, 0);
  }
  last.common = shared_checkpoint(std::move(checkpoint));
  checkpoint_ = std::make_unique<LastCheckpoint>(std::move(last));
}

std::optional<streams::Checkpoint> StreamState::checkpoint() const {
  if (!checkpoint_) return std::nullopt;
  streams::Checkpoint whole = *checkpoint_->common;
  whole.at = checkpoint_->at;
  if (whole.tokens) {
    whole.tokens->began = checkpoint_->began;
    whole.tokens->first = checkpoint_->first;
    whole.tokens->last = checkpoint_->last;
    whole.tokens->others = checkpoint_->others;
  }
  return whole;
}

void StreamState::set_exit(int status, bool killed) {
  streams::Checkpoint latest = checkpoint().value_or(streams::Checkpoint{});
  latest.tokens.reset();
  latest.exit = status;
  latest.killed = killed;
  set_checkpoint(std::move(latest), checkpoint_chunk());
}

StreamState::Rare& StreamState::rare() {
  if (!rare_) rare_ = std::make_unique<Rare>();
  return *rare_;
}

void StreamState::set_dropped(u64 ring, Count running) { raise_to(rare().dropped[ring], running); }

void StreamState::set_unwritten(Count count) {
  if (count != unwritten()) rare().unwritten = count;
}

void StreamState::catch_up_with(StreamState&& later) {
  expired = later.expired;
  end = later.end;
  updated = later.updated;
  segments = std::move(later.segments);
  first_offset = later.first_offset;
  may_lack_tail = later.may_lack_tail;
  rare_ = std::move(later.rare_);
  if (later.checkpoint_) checkpoint_ = std::move(later.checkpoint_);
  if (!later.ending_) return;
  ending_ = std::move(later.ending_);
  end_chunk_ = later.end_chunk_;
  has_end_chunk_ = later.has_end_chunk_;
}

void StreamState::rewind() {
  end = expired;
  segments = {};
  if (rare_) rare_->dropped = rare_->expired_drops;
  if (checkpoint_chunk() >= expired.chunk) checkpoint_.reset();
  if (has_end_chunk_ && end_chunk_ < expired.chunk) return;
  ending_.reset();
  has_end_chunk_ = false;
}

void StreamState::set_expired_drops(u64 ring, Count running) { raise_to(rare().expired_drops[ring], running); }

const Drops& StreamState::dropped() const { return rare_ ? rare_->dropped : no_drops(); }
const Drops& StreamState::expired_drops() const { return rare_ ? rare_->expired_drops : no_drops(); }

Pin StreamState::pin() const {
  ++pins_;
  return {this, [](const StreamState* pinned) { --pinned->pins_; }};
}

}  // namespace perdix::history
