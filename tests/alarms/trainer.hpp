#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <random>

#include "daemon/peers.hpp"
#include "format/arrays.hpp"
#include "format/finding.hpp"

namespace perdix::test {

/// Writes one stream's metrics and findings, laid out as in src/format.
class Trainer {
 public:
  explicit Trainer(const std::string& name) {
    forger_.connect();
    forger_.open(1, name);
  }

  void write(std::string_view text) { send(records::FrameKind::text, Level::info, text); }

  /// Each field of the template is a double.
  void print(std::string_view text, const std::vector<double>& values) {
    constexpr std::uint8_t kFloat = 2;
    std::string record;
    format::begin_arrays_record(text, std::vector(values.size(), format::ArrayForm({kFloat, 64}, {})), record);
    for (const double value : values) record.append(raw(value)).append(detail::kCellBytes - sizeof value, 0);
    const bool is_finite = std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
    send(records::FrameKind::arrays, is_finite ? Level::info : Level::error, record);
  }

  void loss(int step, double value) { print("{step=} {loss=}\n", {static_cast<double>(step), value}); }

  void finding(int step, const std::string& place) {
    const format::Finding figures{.step = step, .nans = 3, .largest = 2};
    send(records::FrameKind::finding, Level::error, raw(figures) + place + '\0' + "f32[8]");
  }

  /// One more record of 5 bytes.
  void drop() {
    ++drops_;
    forger_.ring.write_control(records::FrameKind::drops, 1, os::bytes_of(ring::Drops{0, {drops_, 5 * drops_}}));
  }

 private:
  template <class T>
  static std::string raw(const T& value) {
    const auto bytes = std::bit_cast<std::array<char, sizeof value>>(value);
    return {bytes.begin(), bytes.end()};
  }

  void send(records::FrameKind kind, Level level, std::string_view record) {
    EXPECT_TRUE(forger_.ring.write(forger_.slot, 1, {kind, detail::FrameTraits::tags_of(level, Role::none)}, record));
  }

  Forger forger_{detail::u64{std::random_device()()} + 1, 4 << 20};
  detail::u64 drops_ = 0;
};

}  // namespace perdix::test
