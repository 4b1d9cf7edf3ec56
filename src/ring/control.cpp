#include "ring/control.hpp"

#include <algorithm>

#include "tokens/detokenizer.hpp"

namespace perdix::ring {
namespace {

constexpr std::size_t kMaxReasonBytes = kLargestControl / 2;

struct CheckpointNumbers {
  u64 at;
  u64 origin;
  u64 sent;
  u64 calls;
  detail::u16 columns;
  detail::u16 rows;
  u32 modes_bytes;
};

struct DecodingNumbers {
  u64 began;
  u32 vocabulary;
  detail::u16 skip_special;
  detail::u16 end_tokens;
};

template <class T>
T take(std::string_view& bytes) {
  if (bytes.size() < sizeof(T)) throw Corrupt("a control frame is cut short");
  return os::load<T>(std::exchange(bytes, bytes.substr(sizeof(T))));
}

/// A job's status as one number, which is negative if there is none.
struct JobStatus {
  static constexpr int kKilled = 1 << 16;

  static JobStatus of(std::optional<int> exit, bool killed) { return {exit ? *exit | (killed ? kKilled : 0) : -1}; }
  std::optional<int> exit() const { return word < 0 ? std::nullopt : std::optional(word & ~kKilled); }
  bool killed() const { return word >= 0 && (word & kKilled) != 0; }

  int word;
};

}  // namespace

std::string encode(const Opening& opening) {
  const char* const manner = opening.is_workers ? "w" : "-";
  std::string bytes =
      (opening.exclusive ? "x" : manner) + std::to_string(static_cast<int>(opening.job)) + opening.name + '\0';
  for (const auto& [key, value] : opening.labels) bytes.append(key).append(1, '\0').append(value).append(1, '\0');
  return bytes;
}

Opening parse_opening(const records::Frame& frame) {
  std::string_view rest = frame.only_record();
  const auto next_field = [&rest] {
    const std::size_t end = rest.find('\0');
    if (end == std::string_view::npos) throw Corrupt("a stream's definition is cut short");
    std::string field(rest.substr(0, end));
    rest.remove_prefix(end + 1);
    return field;
  };
  const std::string head = next_field();
  if (head.size() < 2) throw Corrupt("a stream's definition is empty");
  if (head[1] < '0' || head[1] > '2') throw Corrupt("a stream is of an unknown kind");
  Opening opening{.name = head.substr(2),
                  .exclusive = head[0] == 'x',
                  .job = static_cast<streams::Job>(head[1] - '0'),
                  .is_workers = head[0] == 'w'};
  while (!rest.empty()) {
    const std::string key = next_field();
    opening.labels[key] = next_field();
  }
  return opening;
}

std::string encode(const streams::Ending& ending) {
  return std::string(os::bytes_of(JobStatus::of(ending.exit, ending.killed))) +
         ending.reason.substr(0, kMaxReasonBytes);
}

streams::Ending parse_ending(const records::Frame& frame) {
  std::string_view rest = frame.only_record();
  const auto status = take<JobStatus>(rest);
  return {.reason = std::string(rest), .exit = status.exit(), .killed = status.killed()};
}

std::string encode(const streams::Checkpoint& checkpoint) {
  const CheckpointNumbers numbers{checkpoint.at,
                                  checkpoint.origin,
                                  checkpoint.sent,
                                  checkpoint.calls,
                                  static_cast<detail::u16>(checkpoint.columns),
                                  static_cast<detail::u16>(checkpoint.rows),
                                  static_cast<u32>(checkpoint.modes.size())};
  std::string bytes = std::string(os::bytes_of(numbers)) + checkpoint.modes + checkpoint.call;
  if (checkpoint.exit) bytes.append(1, '\0').append(os::bytes_of(JobStatus::of(checkpoint.exit, checkpoint.killed)));
  return bytes;
}

streams::Checkpoint parse_checkpoint(const records::Frame& frame) {
  std::string_view rest = frame.only_record();
  const auto numbers = take<CheckpointNumbers>(rest);
  if (numbers.modes_bytes > rest.size()) throw Corrupt("a checkpoint is shorter than its modes");
  const std::size_t call_end = std::min(rest.find('\0', numbers.modes_bytes), rest.size());
  std::string_view exit = rest.substr(std::min(call_end + 1, rest.size()));
  const JobStatus status = call_end < rest.size() ? take<JobStatus>(exit) : JobStatus{-1};
  return {.at = numbers.at,
          .columns = numbers.columns,
          .rows = numbers.rows,
          .modes = std::string(rest.substr(0, numbers.modes_bytes)),
          .origin = numbers.origin,
          .sent = numbers.sent,
          .calls = numbers.calls,
          .call = std::string(rest.substr(numbers.modes_bytes, call_end - numbers.modes_bytes)),
          .exit = status.exit(),
          .killed = status.killed()};
}

std::string encode(const streams::Tokens& tokens) {
  const Decoding& decoding = tokens.decoding;
  std::string bytes(
      os::bytes_of(DecodingNumbers{tokens.began, tokens.vocabulary, static_cast<detail::u16>(decoding.skip_special),
                                   static_cast<detail::u16>(decoding.end_tokens.size())}));
  for (const u32 token : decoding.end_tokens) bytes += os::bytes_of(token);
  for (const std::string& stop : decoding.stop) bytes.append(os::bytes_of(static_cast<u32>(stop.size()))).append(stop);
  return bytes;
}

streams::Tokens parse_decoding(const records::Frame& frame) {
  std::string_view rest = frame.only_record();
  const auto numbers = take<DecodingNumbers>(rest);
  Decoding decoding{.skip_special = numbers.skip_special != 0};
  for (u32 i = 0; i < numbers.end_tokens; ++i) decoding.end_tokens.push_back(take<u32>(rest));
  while (!rest.empty()) {
    const auto size = take<u32>(rest);
    if (size > rest.size()) throw Corrupt("a stop string is cut short");
    decoding.stop.emplace_back(std::exchange(rest, rest.substr(size)).substr(0, size));
  }
  try {
    tokens::check(decoding);
  } catch (const Error& error) {
    throw Corrupt(error.what());
  }
  return {.vocabulary = numbers.vocabulary, .decoding = std::move(decoding), .began = numbers.began};
}

}  // namespace perdix::ring
