#include "records/frame.hpp"

#include <gmock/gmock.h>

#include <random>

#include "os/bytes.hpp"
#include "records/decoder.hpp"
#include "ring/control.hpp"

namespace perdix::records {
namespace {

using namespace ring;
using detail::FrameHeader;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;
using testing::ThrowsMessage;

std::string cell(std::string text) {
  text.resize(16, '\0');
  return text;
}

std::string frame_of(const FrameHeader& header, const std::string& rest) {
  return std::string(os::bytes_of(header)) + rest;
}

std::vector<std::pair<u32, std::string>> records_of(const std::string& bytes) {
  std::vector<std::pair<u32, std::string>> records;
  std::string scratch;
  Frame::parse(bytes).for_each_record(scratch,
                                      [&](u32 lane, std::string_view text) { records.emplace_back(lane, text); });
  return records;
}

std::string ragged_frame() {
  const std::array<u32, 4> lengths{17, 0, 2, 0};
  return frame_of({.size = 96, .lanes = 0b10101, .flags = detail::kRagged},
                  std::string(os::bytes_of(lengths)) + "aaaaaaaaaaaaaaaa" + cell("cc") + cell("A"));
}

TEST(Frame, EqualRecordsAreInterleavedByCell) {
  const std::string bytes =
      frame_of({.size = 82, .lanes = 0b1010}, "aaaaaaaaaaaaaaaabbbbbbbbbbbbbbbb" + cell("AA") + cell("BB"));
  EXPECT_THAT(records_of(bytes), ElementsAre(Pair(1, "aaaaaaaaaaaaaaaaAA"), Pair(3, "bbbbbbbbbbbbbbbbBB")));
  EXPECT_EQ(Frame::parse(bytes).count(), (Count{2, 36}));
}

TEST(Frame, RaggedRecordsLeaveTheRowsThatTheyDoNotReach) {
  EXPECT_THAT(records_of(ragged_frame()), ElementsAre(Pair(0, "aaaaaaaaaaaaaaaaA"), Pair(2, ""), Pair(4, "cc")));
}

TEST(Frame, GivesTheThreadOfEachLane) {
  const detail::FrameOrigin origin{{7, 8, 9}, {10, 10, 10}};
  const u32 second_warp_of_5x7x3 = 4 | 6 << 10 | 2 << 20 | 1 << 26;
  const std::string bytes =
      frame_of({.size = 48, .lanes = 1 << 9, .flags = detail::kFromDevice, .thread = second_warp_of_5x7x3},
               std::string(os::bytes_of(origin)));
  const DevicePlace place = Frame::parse(bytes).place(9).value();
  EXPECT_THAT(place.block, ElementsAre(7, 8, 9));
  EXPECT_THAT(place.thread, ElementsAre(1, 1, 1));  // 41 = 1 + 1 * 5 + 1 * 35
}

TEST(Frame, EachBreachOfTheLayoutIsNamed) {
  const auto expect_refused = [](const FrameHeader& header, const char* why) {
    const std::string bytes = frame_of(header, std::string(48, '\x7f'));
    EXPECT_THAT([&] { Frame::parse(bytes); }, ThrowsMessage<Corrupt>(HasSubstr(why)));
  };
  expect_refused({.size = 31, .lanes = 1}, "less than its header");
  expect_refused({.size = 81, .lanes = 1}, "shorter than its size");
  expect_refused({.size = ~0U, .lanes = 1}, "shorter than its size");
  expect_refused({.size = 32, .lanes = 0}, "no lanes");
  expect_refused({.size = 32, .lanes = 1, .kind = FrameKind{9}}, "unknown kind");
  expect_refused({.size = 32, .lanes = 1, .level = Level{9}}, "unknown level");
  expect_refused({.size = 32, .lanes = 1, .role = Role{9}}, "unknown role");
  expect_refused({.size = 32, .lanes = 1, .flags = 128}, "unknown flags");
  expect_refused({.size = 80, .lanes = 3}, "do not divide");
  expect_refused({.size = 80, .lanes = 3, .flags = detail::kRagged}, "do not add up");
  expect_refused({.size = 80, .lanes = ~0U, .flags = detail::kRagged}, "table of lengths");
  expect_refused({.size = 64, .lanes = 3, .flags = detail::kUnfinished}, "pieces of several");
}

TEST(Frame, AMutatedFrameIsRefusedOrHoldsNoMoreThanItsSize) {
  std::mt19937 random(1);
  int accepted = 0;
  for (int round = 0; round < 20'000; ++round) {
    std::string bytes = ragged_frame();
    for (int i = 0; i < 2; ++i) bytes[random() % 48] = static_cast<char>(random() % (round % 2 == 0 ? 256 : 20));
    try {
      std::size_t total = 0;
      for (const auto& [lane, text] : records_of(bytes)) total += text.size();
      ASSERT_LE(total, 64);
      ASSERT_EQ(total, Frame::parse(bytes).count().bytes);
      ++accepted;
    } catch (const Corrupt&) {
      continue;
    }
  }
  EXPECT_GT(accepted, 1000);
}

std::string piece(u32 thread, detail::u8 flags, const std::string& text) {
  return frame_of({.size = static_cast<u32>(32 + text.size()), .lanes = 1, .flags = flags, .thread = thread},
                  text + std::string(15 - ((text.size() + 15) % 16), '\0'));
}

std::vector<std::string> assemble(const std::string& frames, std::size_t limit = 1000) {
  std::vector<std::string> texts;
  const Decoder::Sink sink = [&](const Record& record) { texts.emplace_back(record.text); };
  Decoder decoder(limit);
  decoder.feed(frames, sink);
  decoder.finish(sink);
  return texts;
}

using detail::kResumed;
using detail::kUnfinished;

TEST(Decoder, JoinsPiecesThatAlternateWithOtherThreads) {
  EXPECT_THAT(assemble(piece(1, kUnfinished, "a") + piece(2, kUnfinished, "x") + piece(3, 0, "short") +
                       piece(1, kResumed | kUnfinished, "b") + piece(2, kResumed, "y") + piece(1, kResumed, "c")),
              ElementsAre("short", "xy", "abc"));
}

TEST(Decoder, LosesNoPieceWhoseRestOrStartIsMissing) {
  EXPECT_THAT(assemble(piece(1, kResumed, "end") + piece(2, kUnfinished, "start") + piece(2, kUnfinished, "again")),
              ElementsAre("end", "start", "again"));
}

TEST(Decoder, HoldsNoMoreThanItsLimit) {
  const std::string middle = piece(1, kResumed | kUnfinished, "bb");
  EXPECT_THAT(assemble(piece(1, kUnfinished, "aa") + middle + middle + piece(1, kResumed, "c"), 4),
              ElementsAre("aabb", "bbc"));
}

TEST(Control, AnOpeningThatIsCutShortIsRefused) {
  using namespace std::string_literals;
  const std::string whole = piece(0, 0, "x1name\0k\0v\0"s);
  const Opening opening = parse_opening(Frame::parse(whole));
  EXPECT_EQ(opening.name, "name");
  EXPECT_TRUE(opening.exclusive);
  EXPECT_EQ(opening.job, streams::Job::terminal);
  EXPECT_THAT(opening.labels, ElementsAre(Pair("k", "v")));
  for (const std::string& cut : {""s, "\0"s, "-0name"s, "-0name\0k\0"s, "-9name\0"s}) {
    EXPECT_THROW(parse_opening(Frame::parse(piece(0, 0, cut))), Corrupt);
  }
}

TEST(Control, AnEndOrACheckpointThatIsCutShortIsRefused) {
  const std::string checkpoint = encode(streams::Checkpoint{.at = 9, .columns = 80, .modes = "modes", .call = "!"});
  const std::string whole = piece(0, 0, checkpoint);
  EXPECT_EQ(parse_checkpoint(Frame::parse(whole)).modes, "modes");
  for (std::size_t size = 0; size < checkpoint.size() - 1; ++size) {
    EXPECT_THROW(parse_checkpoint(Frame::parse(piece(0, 0, checkpoint.substr(0, size)))), Corrupt);
  }
  EXPECT_THROW(parse_ending(Frame::parse(piece(0, 0, "abc"))), Corrupt);
}

TEST(Control, ACheckpointCarriesAJobsStatusBehindItsCall) {
  for (const std::optional<int> exit : {std::optional<int>(), std::optional(0), std::optional(255)}) {
    const std::string whole = piece(0, 0, encode(streams::Checkpoint{.modes = "modes", .call = "!", .exit = exit}));
    EXPECT_EQ(parse_checkpoint(Frame::parse(whole)).call, "!");
    EXPECT_EQ(parse_checkpoint(Frame::parse(whole)).exit, exit);
  }
  const std::string bytes = encode(streams::Checkpoint{.exit = 3});
  EXPECT_THROW(parse_checkpoint(Frame::parse(piece(0, 0, bytes.substr(0, bytes.size() - 1)))), Corrupt);
}

}  // namespace
}  // namespace perdix::records
