// Plans scans for a GPU, and plays its threads on the host. Each array fills its allocation to the last byte, so that a
// sanitizer sees any load beyond it.
#include <gtest/gtest.h>
#include <perdix/perdix.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "statistics/plan.hpp"
#include "statistics/scanner.hpp"

namespace perdix::statistics {
namespace {

struct View {
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides;
  std::vector<float> memory;
  std::size_t first = 0;

  /// Those of its first rows.
  std::vector<float> elements(std::int64_t rows) const {
    std::vector<std::int64_t> places{static_cast<std::int64_t>(first)};
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      std::vector<std::int64_t> more;
      const std::int64_t extent = axis == 0 ? std::clamp<std::int64_t>(rows, 0, shape[0]) : shape[axis];
      for (const std::int64_t place : places) {
        for (std::int64_t i = 0; i < extent; ++i) more.push_back(place + (i * strides[axis]));
      }
      places = std::move(more);
    }
    std::vector<float> found(places.size());
    std::ranges::transform(places, found.begin(), [&](std::int64_t place) { return memory.at(place); });
    return found;
  }
};

View random_view(std::mt19937& random) {
  const auto one_of = [&](std::initializer_list<std::int64_t> all) { return all.begin()[random() % all.size()]; };
  View view{.shape = std::vector<std::int64_t>(1 + (random() % 3)), .first = random() % 4};
  view.strides = view.shape;
  std::vector<std::size_t> order(view.shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, random);
  std::int64_t stride = 1;
  std::int64_t span = 0;
  const std::size_t skipped = view.first;
  for (const std::size_t axis : order) {
    view.shape[axis] = stride < 40 ? one_of({1, 3, 4, 16, 37, 600}) : one_of({1, 2, 5});
    view.strides[axis] = stride * one_of({1, 1, 1, 1, -1, 2, 0});
    span += std::abs(view.strides[axis]) * (view.shape[axis] - 1);
    if (view.strides[axis] < 0) view.first -= view.strides[axis] * (view.shape[axis] - 1);
    stride = std::max(stride, std::abs(view.strides[axis]) * view.shape[axis]) + one_of({0, 0, 0, 1, 4});
  }
  view.memory.resize(skipped + span + 1);
  for (float& element : view.memory) element = random() % 200 == 0 ? NAN : static_cast<float>(random() % 1000);
  return view;
}

TEST(Scans, ThreadsTogetherTakeEachElementOfTheFirstRowsOnce) {
  std::mt19937 random(1);  // NOLINT(*-random-generator-seed,cert-*)
  for (int trial = 0; trial < 1500; ++trial) {
    const View view = random_view(random);
    const auto rows = static_cast<std::int64_t>(random() % (view.shape[0] + 3)) - 1;
    const Array array{&view.memory[view.first], 0, PERDIX_TYPE_FLOAT, 32, view.shape, view.strides};
    const bool is_general = trial % 4 == 0;
    const Scan scan =
        plan_scan({array, {&rows, 0, PERDIX_TYPE_INT, 64}}, is_general ? Reading::general : Reading::float32);
    const u64 limit = scan.rows_to_read() * scan.row_length;
    constexpr u32 kThreads = 64;
    Tally tally = Tally::empty();
    for (u32 thread = 0; thread < kThreads; ++thread) {
      tally.add(is_general ? tally_generally(scan, limit, {thread, kThreads})
                           : Scanner<Float32>(scan).run(limit, {thread, kThreads}, [] {}));
    }

    std::vector<float> expected = view.elements(rows);
    ASSERT_EQ(tally.nans, std::erase_if(expected, [](float element) { return std::isnan(element); })) << trial;
    ASSERT_EQ(tally.count, expected.size()) << trial;
    if (expected.empty()) continue;
    // Small whole numbers add up exactly.
    ASSERT_EQ(tally.sum + (tally.pivot * tally.count), std::accumulate(expected.begin(), expected.end(), 0.0)) << trial;
    ASSERT_EQ(tally.lowest, std::ranges::min(expected)) << trial;
    ASSERT_EQ(tally.highest, std::ranges::max(expected)) << trial;
  }
}

TEST(Scans, ADivisorIsExactForAnyNumber) {
  std::mt19937_64 random(2);  // NOLINT(*-random-generator-seed,cert-*)
  for (int trial = 0; trial < 100'000; ++trial) {
    const u64 divisor = std::max<u64>(random() >> (1 + (random() % 63)), 1);
    const u64 number = random() >> (1 + (random() % 63));
    u64 quotient = number;
    ASSERT_EQ(Divisor::of(divisor).divide(quotient), number % divisor);
    ASSERT_EQ(quotient, number / divisor);
  }
}

}  // namespace
}  // namespace perdix::statistics
