#pragma once

#include <perdix/error.hpp>

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bench/harness/record.hpp"
#include "records/frame.hpp"

namespace perdix::bench {

/// What was read is not what was written.
class Mismatch : public Error {
 public:
  using Error::Error;
};

/// Checks every byte of every record, and that each writer's come exactly once and in order. Throws Mismatch.
class Checker {
 public:
  /// `record_bytes` is one of kRecordSizes.
  Checker(u32 writers, u32 record_bytes);

  void check(const records::Frame& frame);
  /// Frames as a client gets them. If `writer` is given, they must all be its.
  void check_all(std::string_view frames, std::optional<u32> writer = std::nullopt);
  /// Records back to back, as a Queue gives them.
  void check_values(std::string_view values);
  /// Counts what another checker has had of other writers.
  void add(const Checker& other);
  /// Once nothing more will come: every writer must have got through exactly this many rounds.
  void finish(u32 rounds) const;

  u64 records() const { return records_; }

 private:
  template <u32 Bytes>
  void check_records(const records::Frame& frame);
  template <u32 Bytes>
  void check_record(std::span<u32> next, std::string_view record) const;
  [[noreturn]] void reject(std::string_view record) const;

  u32 record_bytes_;
  std::vector<u32> next_round_;
  u64 records_ = 0;
  std::string scratch_;
};

}  // namespace perdix::bench
