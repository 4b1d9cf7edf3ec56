// Records of FrameKind::finding: where a watched model's values first were not finite. History stores them as they are,
// little-endian.
//
//   Finding
//   the place, such as "the output of layers.3", and a NUL
//   the tensor's form, such as "bf16[8, 2048]"
#pragma once

#include <perdix/value.hpp>

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "format/alarm.hpp"
#include "format/text_buffer.hpp"

namespace perdix::format {

struct Finding {
  static constexpr std::uint32_t kStepsBefore = 3;

  enum class Turn : std::uint32_t {
    first,
    later,    // The step before had such a value too, but first in another place.
    excused,  // It is in a gradient that loss scaling makes overflow at times. Its record is only a warning.
  };

  std::int64_t step;
  std::uint64_t nans;
  std::uint64_t infinities;
  double largest;  // The magnitude of the largest finite element, or NaN if there is none.
  // The same in the last `steps_before` steps, the oldest first. Kernels fill it in, and cannot call std::array.
  double before[kStepsBefore];  // NOLINT(*-avoid-c-arrays)
  std::uint32_t steps_before;
  Turn turn;
  std::uint64_t input_nans;  // In the module's first inputs, if the place is an output.
  std::uint64_t input_infinities;
};
static_assert(sizeof(Finding) == 80);

// Any bytes are safe: those that are no record give a line that says so, and nothing else.

void append_finding(std::string_view record, TextBuffer& out);
/// The step, the NaNs, the infinities, the largest magnitude, and a list of those of the steps before.
std::vector<Value> values_of_finding(std::string_view record);
std::optional<Alarm> alarm_of_finding(std::string_view record);

}  // namespace perdix::format
