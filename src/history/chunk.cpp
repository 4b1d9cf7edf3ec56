#include "history/chunk.hpp"

#include <xxhash.h>

#include <perdix/error.hpp>

#include <algorithm>
#include <cstddef>

#include "history/wide_checksum.hpp"
#include "os/bytes.hpp"
#include "streams/json.hpp"

namespace perdix::history {
namespace {

u64 checksum_of(const ChunkHeader& header, const Place& place) {
  return checksum(os::bytes_of(header).substr(0, offsetof(ChunkHeader, header_checksum)), place.seed());
}

template <class T>
T parse_json(std::string_view payload) {
  try {
    return streams::from_text<T>(payload);
  } catch (const nlohmann::json::exception& error) {
    throw Error(std::string("a chunk's payload is malformed: ") + error.what());
  }
}

}  // namespace

u64 checksum(std::string_view bytes, u64 seed) {
#ifdef PERDIX_HAS_WIDE_CHECKSUMS
  if (bytes.size() > XXH3_MIDSIZE_MAX) {  // Shorter ones use no vectors.
    // VBMI2 rules out the first CPUs with AVX-512, which lower their clock for it.
    if (__builtin_cpu_supports("avx512vbmi2")) return checksum_with_avx512(bytes.data(), bytes.size(), seed);
    if (__builtin_cpu_supports("avx2")) return checksum_with_avx2(bytes.data(), bytes.size(), seed);
  }
#endif
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

void seal(ChunkHeader& header, std::string_view payload, const Place& place) {
  header.size = payload.size();
  header.payload_checksum = checksum(payload);
  header.header_checksum = checksum_of(header, place);
}

bool is_intact(const ChunkHeader& header, const Place& place) {
  return header.magic == kChunkMagic && header.size <= kLargestPayload &&
         header.header_checksum == checksum_of(header, place);
}

std::string encode(const streams::Definition& definition) { return streams::to_text(nlohmann::json(definition)); }
std::string encode(const streams::Ending& ending) { return streams::to_text(nlohmann::json(ending)); }
std::string encode(const streams::Checkpoint& checkpoint) { return streams::to_text(nlohmann::json(checkpoint)); }

streams::Definition parse_definition(std::string_view payload) { return parse_json<streams::Definition>(payload); }
streams::Ending parse_ending(std::string_view payload) { return parse_json<streams::Ending>(payload); }

streams::Checkpoint parse_checkpoint(std::string_view payload, u64 at) {
  auto checkpoint = parse_json<streams::Checkpoint>(payload);
  for (u64* place : {&checkpoint.origin, &checkpoint.sent}) {
    *place = at - std::min(at, checkpoint.at - std::min(checkpoint.at, *place));
  }
  checkpoint.at = at;
  return checkpoint;
}

StoredGap parse_gap(std::string_view payload) {
  if (payload.size() != sizeof(StoredGap)) throw Error("a gap chunk has the wrong size");
  return os::load<StoredGap>(payload);
}

streams::Gap to_gap(const StoredGap& gap) {
  if (gap.ring == kDamagedElsewhere) return {"damaged", gap.missing, gap.missing != Count{}};
  if (is_leap(gap)) return {"expired", gap.missing, gap.ring == kExpiredElsewhere};
  return {gap.ring == kDamagedUncounted ? "damaged" : "dropped", gap.missing,
          gap.ring != kDamagedUncounted && gap.ring != kDiscardedUncounted};
}

}  // namespace perdix::history
