#include "token_streams.hpp"

#include <algorithm>

namespace perdix::daemon {

using ring::FrameKind;

namespace {

// So that a frame's tokens, all for one stream, still fit a chunk.
constexpr std::size_t kMostTextForAToken = history::kLargestPayload / 2 / ring::kMostLanes;

}  // namespace

const history::StreamState* TokenStreams::stored(u32 stream) const {
  const history::StreamState* state = log_.state_of(stream);
  return state != nullptr && state->checkpoint && state->checkpoint->tokens ? state : nullptr;
}

TokenStreams::Decoded& TokenStreams::start(u32 stream, streams::Tokens tokens) {
  Decoded decoded{std::move(tokens)};
  if (definitions_.has_vocabularies()) {
    decoded.decoder.emplace(definitions_.vocabulary(decoded.tokens.vocabulary), decoded.tokens.decoding,
                            decoded.tokens.state);
  }
  live_.erase(stream);
  return live_.emplace(stream, std::move(decoded)).first->second;
}

TokenStreams::Decoded* TokenStreams::find(u32 stream) {
  if (const auto found = live_.find(stream); found != live_.end()) return &found->second;
  const history::StreamState* state = stored(stream);
  if (state == nullptr || has_ended(stream)) return nullptr;
  Decoded& decoded = start(stream, *state->checkpoint->tokens);
  if (decoded.tokens.first != 0) decoded.tokens.last = std::max(decoded.tokens.last, state->updated);
  return &decoded;
}

bool TokenStreams::has_ended(u32 stream) const {
  if (live_.contains(stream)) return false;
  const history::StreamState* state = stored(stream);
  return ended_.contains(stream) || (state != nullptr && state->ending);
}

void TokenStreams::touch(u32 stream, Decoded& decoded) {
  if (!std::exchange(decoded.is_touched, true)) touched_.push_back(stream);
}

void TokenStreams::begin(u32 stream, streams::Tokens tokens) {
  if (!definitions_.has_vocabularies()) throw ring::Corrupt("it has tokens, and no annex for a vocabulary");
  Decoded* earlier = find(stream);
  tokens.others = log_.records(stream);
  // Tokens can come first, if the host ring was too full for this.
  if (earlier != nullptr && earlier->decoder) {
    tokens.state = earlier->decoder->state();
    std::tie(tokens.first, tokens.last, tokens.others) =
        std::tie(earlier->tokens.first, earlier->tokens.last, earlier->tokens.others);
  }
  Decoded& decoded = start(stream, std::move(tokens));
  decoded.has_changed = true;
  touch(stream, decoded);
}

void TokenStreams::add_text(detail::FrameHeader header, std::string_view text) {
  if (text.size() > kMostTextForAToken) throw ring::Corrupt("a token's text is too long");
  header.level = Level::info;
  header.role = Role::assistant;
  log_.add_copy(header.stream, ring::make_frame(header, text), {1, text.size()}, header.time);
}

bool TokenStreams::take(const detail::TokenRecord& record, u32 ring, u64 time) {
  const u32 stream = record.stream;
  if (find(stream) == nullptr) begin(stream, {.vocabulary = record.vocabulary, .began = time});
  Decoded& decoded = live_.at(stream);
  if (!decoded.decoder) throw ring::Corrupt("it has tokens, and no annex for a vocabulary");
  touch(stream, decoded);

  if (record.dropped != 0) {
    const ring::Count known = log_.dropped(stream, ring);
    const auto more = static_cast<std::int32_t>(record.dropped - static_cast<u32>(known.records));
    if (more > 0) log_.note_drops(stream, ring, known + ring::Count{static_cast<u64>(more), 0}, time);
  }
  if (record.token != detail::kRowEnd) {
    if (decoded.tokens.first == 0) {
      decoded.tokens.first = time;
      decoded.has_changed = true;
    }
    decoded.tokens.last = time;
    std::string text;
    const bool goes_on = decoded.decoder->feed(record.token, text);
    add_text({.stream = stream, .kind = FrameKind::token, .time = time, .launch = record.token}, text);
    if (goes_on) return true;
  }
  finish(stream, time);
  log_.end(stream, {}, time);
  ended_.insert(stream);
  return false;
}

void TokenStreams::note_others(u32 stream, u64 records) {
  const auto found = live_.empty() ? live_.end() : live_.find(stream);
  if (found == live_.end()) return;
  found->second.tokens.others += records;
  found->second.has_changed = true;
  touch(stream, found->second);
}

void TokenStreams::finish(u32 stream, u64 time) {
  if (Decoded* decoded = find(stream)) {
    std::string rest;
    if (decoded->decoder) decoded->decoder->finish(rest);
    if (!rest.empty()) {
      add_text({.stream = stream, .time = time}, rest);
      ++decoded->tokens.others;
    }
    decoded->tokens.state.clear();
    store_checkpoint(stream, *decoded, time);
    live_.erase(stream);
  }
  ended_.erase(stream);
}

void TokenStreams::finish_all(u64 time) {
  for (const auto& [stream, state] : log_.log().streams) {
    if (!ended_.contains(stream)) find(stream);
  }
  while (!live_.empty()) finish(live_.begin()->first, time);
}

void TokenStreams::store_checkpoint(u32 stream, Decoded& decoded, u64 time) {
  log_.add(stream, streams::Checkpoint{.tokens = decoded.tokens}, time);
  decoded.has_changed = false;
}

void TokenStreams::store_changes(u64 time) {
  for (const u32 stream : touched_) {
    const auto found = live_.find(stream);
    if (found == live_.end() || !std::exchange(found->second.is_touched, false)) continue;
    Decoded& decoded = found->second;
    std::string state = decoded.decoder ? decoded.decoder->state() : "";
    if (!decoded.has_changed && state == decoded.tokens.state) continue;
    decoded.tokens.state = std::move(state);
    store_checkpoint(stream, decoded, decoded.tokens.last != 0 ? decoded.tokens.last : time);
  }
  touched_.clear();
}

}  // namespace perdix::daemon
