#pragma once

#include <memory>
#include <optional>

#include "records/formats.hpp"

namespace perdix::records {

struct Record {
  std::string_view text;
  u64 time;
  Level level;
  Role role;
  std::optional<DevicePlace> place;  // Nothing for a host thread.
  std::optional<u32> token;
  u64 stored_bytes = 0;   // What it adds to its stream's size, which for a formatted one is not its text's.
  bool is_early = false;  // It did not wait for a record that was due before it.

  // What its text was made from, if that is known. The bytes last as long as the text does.
  const Kind* kind = nullptr;
  std::string_view bytes;
  std::shared_ptr<const ParsedFormat> parsed;

  const format::Format* format() const { return parsed ? &parsed->format : nullptr; }
  /// Null unless it has a file and a line.
  const format::Site* site() const { return parsed && format()->site().has_line() ? &format()->site() : nullptr; }
  /// One for each field of its format or template. They are worked out only on request.
  std::vector<Value> values() const {
    return kind != nullptr && kind->values != nullptr ? kind->values(bytes, format()) : std::vector<Value>();
  }
  std::vector<Metric> metrics() const {
    return kind != nullptr && kind->metrics != nullptr ? kind->metrics(bytes) : std::vector<Metric>();
  }
  std::optional<format::Alarm> alarm() const {
    return level == Level::error && kind != nullptr && kind->alarm != nullptr ? kind->alarm(bytes) : std::nullopt;
  }
};

}  // namespace perdix::records
