#include "bench/harness/checker.hpp"

#include <algorithm>
#include <array>

#include "os/bytes.hpp"

namespace perdix::bench {
namespace {

using std::to_string;
using CellVector = u64 __attribute__((vector_size(kCellBytes)));

template <u32 Bytes>
bool is_intact(std::string_view record, u64 key) {
  const Cell first = first_cell(key);
  if constexpr (Bytes == kCellBytes) return os::load<Cell>(record).high == first.high;
  CellVector expected{first.low, first.high};
  CellVector wrong{};
#pragma GCC unroll 16
  for (u32 at = 0; at < Bytes; at += kCellBytes) {
    wrong |= os::load<CellVector>(record.substr(at)) ^ expected;
    expected += CellVector{kLowStep, kHighStep};
  }
  return (wrong[0] | wrong[1]) == 0;
}

}  // namespace

Checker::Checker(u32 writers, u32 record_bytes) : record_bytes_(record_bytes), next_round_(writers) {
  if (std::ranges::count(kRecordSizes, record_bytes) == 0) {
    throw Error("records of " + to_string(record_bytes) + " bytes cannot be checked");
  }
}

void Checker::check(const records::Frame& frame) {
  if (frame.header().kind != records::FrameKind::text) throw Mismatch("a frame holds no text");
  switch (record_bytes_) {
    case kSmallRecord: check_records<kSmallRecord>(frame); break;
    case kMediumRecord: check_records<kMediumRecord>(frame); break;
    default: check_records<kLargeRecord>(frame); break;
  }
  records_ += frame.count().records;
}

void Checker::check_all(std::string_view frames, std::optional<u32> writer) {
  const u64 others = writer ? records_ - next_round_.at(*writer) : 0;
  while (!frames.empty()) {
    const records::Frame frame = records::Frame::parse(frames);
    check(frame);
    frames.remove_prefix(frame.bytes().size());
  }
  if (writer && records_ - next_round_[*writer] != others) {
    throw Mismatch("another's record came in the stream of writer " + to_string(*writer));
  }
}

template <u32 Bytes>
inline void Checker::check_record(std::span<u32> next, std::string_view record) const {
  if (record.size() != Bytes) reject(record);
  const auto key = os::load<u64>(record);
  const auto writer = static_cast<u32>(key);
  if (writer >= next.size() || next[writer] != key >> 32 || !is_intact<Bytes>(record, key)) reject(record);
  ++next[writer];
}

template <u32 Bytes>
void Checker::check_records(const records::Frame& frame) {
  frame.for_each_record(scratch_, [this, next = std::span(next_round_)](u32 /*lane*/, std::string_view record) {
    check_record<Bytes>(next, record);
  });
}

void Checker::check_values(std::string_view values) {
  const auto check_each = [&]<u32 Bytes>() {
    const std::span next(next_round_);
    for (std::size_t at = 0; at < values.size(); at += Bytes) check_record<Bytes>(next, values.substr(at, Bytes));
  };
  switch (record_bytes_) {
    case kSmallRecord: check_each.operator()<kSmallRecord>(); break;
    case kMediumRecord: check_each.operator()<kMediumRecord>(); break;
    default: check_each.operator()<kLargeRecord>(); break;
  }
  records_ += values.size() / record_bytes_;
}

void Checker::add(const Checker& other) {
  for (std::size_t writer = 0; writer < next_round_.size(); ++writer) {
    if (other.next_round_.at(writer) == 0) continue;
    if (next_round_[writer] != 0) throw Mismatch("writer " + to_string(writer) + " came to two readers");
    next_round_[writer] = other.next_round_[writer];
  }
  records_ += other.records_;
}

void Checker::reject(std::string_view record) const {
  if (record.size() != record_bytes_) {
    throw Mismatch("a record has " + to_string(record.size()) + " bytes, not " + to_string(record_bytes_));
  }
  const auto key = os::load<u64>(record);
  const auto writer = static_cast<u32>(key);
  const auto round = static_cast<u32>(key >> 32);
  const std::string name = "record " + to_string(round) + " of writer " + to_string(writer);

  std::array<Cell, kLargeRecord / kCellBytes> expected{};
  fill_record(expected.data(), record_bytes_, writer, round);
  const auto* wrong = std::ranges::mismatch(record, os::bytes_of(expected)).in1;
  if (wrong != record.end()) throw Mismatch(name + " is wrong at byte " + to_string(wrong - record.begin()));
  if (writer >= next_round_.size()) throw Mismatch(name + " came, but there is no such writer");
  if (round < next_round_[writer]) throw Mismatch(name + " came twice");
  throw Mismatch(name + " came while record " + to_string(next_round_[writer]) + " is missing");
}

void Checker::finish(u32 rounds) const {
  for (std::size_t writer = 0; writer < next_round_.size(); ++writer) {
    if (next_round_[writer] == rounds) continue;
    throw Mismatch("writer " + to_string(writer) + " wrote " + to_string(rounds) + " records, and " +
                   to_string(next_round_[writer]) + " came");
  }
}

}  // namespace perdix::bench
