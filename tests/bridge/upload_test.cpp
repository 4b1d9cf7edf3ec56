// A parcel's way to the server over several connections, with no server.
#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <optional>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "parcels/upload.hpp"

namespace perdix::parcels {
namespace {

constexpr u64 kSecond = 1'000'000'000;

/// An upload, and a puller that is given whatever the server stores.
class Uploads : public testing::Test {
 protected:
  void begin(const std::string& parcel) {
    Packer::Packed packed;
    packed.bytes += parcel;
    upload_.emplace(std::move(packed), now_);
    joined_.reset();
  }

  /// Returns the part's sequence number, or 0 if it is lost on its way.
  u64 send(std::size_t length, bool arrives = true) {
    upload_->send_part(sizeof(PartHeader) + length, [&](std::string_view part) {
      if (!arrives) return;
      if (const auto whole = joiner_.take("host", part, {++sequence_, now_})) joined_ = whole->bytes;
    });
    return arrives ? sequence_ : 0;
  }

  void finish(std::size_t length, u64 time_for_each) {
    while (!upload_->is_stored()) {
      now_ += time_for_each;
      upload_->confirm(send(length), now_);
    }
  }

  std::optional<Upload> upload_;
  Joiner joiner_{{}};
  std::optional<std::string> joined_;
  u64 sequence_ = 0;
  u64 now_ = kSecond;
};

TEST_F(Uploads, OneJoinsWhateverWasStoredUnconfirmedAndHoweverItsPartsChangeInLength) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    std::string parcel(1 + random() % 2000, '\0');
    std::ranges::generate(parcel, [&] { return static_cast<char>(random()); });
    for (begin(parcel); !upload_->is_stored(); upload_->rewind(now_)) {
      std::vector<u64> sequences;
      for (auto parts = random() % 6; parts != 0 && !upload_->is_sent(); --parts) {
        sequences.push_back(send(1 + random() % 200, random() % 5 != 0));
      }
      for (const u64 sequence : sequences) {
        if (sequence == 0 || random() % 4 == 0) break;
        ASSERT_TRUE(upload_->confirm(sequence, now_));
      }
    }
    ASSERT_EQ(joined_, parcel) << round;
  }
}

TEST_F(Uploads, OneMayTakeHoursWhileItsPartsKeepComing) {
  begin(std::string(1000, 'x'));
  finish(10, 100 * kSecond);
  EXPECT_EQ(joined_, std::string(1000, 'x'));
  EXPECT_EQ(sequence_, 100);
}

TEST_F(Uploads, OneThatAPullerHasGivenUpOnStartsOver) {
  const std::string parcel(1000, 'x');
  for (const bool reconnects : {false, true}) {
    begin(parcel);
    upload_->confirm(send(10), now_);
    now_ += std::chrono::nanoseconds(kLongestWait).count() + kSecond;
    if (reconnects) upload_->rewind(now_);
    finish(10, 0);
    EXPECT_EQ(joined_, parcel);
  }
  // Parts that it has already do not keep a puller waiting.
  begin(parcel);
  upload_->confirm(send(10), now_);
  send(900);
  upload_->rewind(now_);
  finish(10, 10 * kSecond);
  EXPECT_EQ(joined_, parcel);
}

}  // namespace
}  // namespace perdix::parcels
