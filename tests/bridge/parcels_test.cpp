// Parcels and their parts, with no server.
#include <gmock/gmock.h>

#include <random>

#include "parcels/packer.hpp"
#include "parcels/parcel.hpp"
#include "ring/forged.hpp"

namespace perdix::parcels {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::vector<std::string> parts_of(const std::string& parcel, u64 id, std::size_t longest) {
  std::string bytes = std::string(sizeof(PartHeader), '\0') + parcel;
  std::vector<std::string> parts;
  cut(bytes, {.parcel = id}, longest, [&](std::string_view part) { parts.emplace_back(part); });
  EXPECT_EQ(bytes.substr(sizeof(PartHeader)), parcel);
  return parts;
}

TEST(Parts, ThoseOfSeveralHostsJoinUnlessOneIsMissing) {
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    std::map<std::string, std::vector<std::string>> unsent;
    std::map<std::string, std::string> expected;
    for (const std::string host : {"a", "b", "c"}) {
      std::string parcel(1 + random() % 500, '\0');
      std::ranges::generate(parcel, [&] { return static_cast<char>(random()); });
      std::vector<std::string>& parts = unsent[host] = parts_of(parcel, 9, sizeof(PartHeader) + 1 + random() % 200);
      if (random() % 3 != 0) expected[host] = parcel;
      if (!expected.contains(host)) parts.erase(parts.begin() + static_cast<int>(random() % parts.size()));
      std::ranges::reverse(parts);
    }
    Joiner joiner({});
    std::map<std::string, std::string> joined;
    for (u64 sequence = 1; std::erase_if(unsent, [](auto& each) { return each.second.empty(); }), !unsent.empty();) {
      auto& [host, parts] = *std::next(unsent.begin(), static_cast<int>(random() % unsent.size()));
      if (const auto whole = joiner.take(host, parts.back(), {sequence++, 1})) joined[host] = whole->bytes;
      parts.pop_back();
    }
    ASSERT_EQ(joined, expected) << round;
  }
}

TEST(Parts, AnUnfinishedParcelHoldsTheCursorBackUntilItIsStale) {
  const std::vector<std::string> parts = parts_of("two parts", 1, sizeof(PartHeader) + 5);
  const std::string whole = parts_of("one", 2, 100).at(0);
  Joiner joiner({10, 1});
  EXPECT_FALSE(joiner.take("a", parts.at(0), {11, 2}));
  EXPECT_TRUE(joiner.take("b", whole, {12, 3}));
  EXPECT_EQ(joiner.settled().sequence, 10);
  EXPECT_EQ(joiner.settled(std::chrono::nanoseconds(kLongestWait).count()).sequence, 10);
  EXPECT_EQ(joiner.settled(2 + std::chrono::nanoseconds(kLongestWait).count()).sequence, 12);
  EXPECT_TRUE(joiner.take("b", whole, {13, 3 + std::chrono::nanoseconds(kLongestWait).count()}));
  EXPECT_EQ(joiner.settled().sequence, 13);
}

std::string enveloped(char type, const std::string& payload) {
  return std::string(os::bytes_of(static_cast<u32>(payload.size()))) + "\1\0"s + type + '\0' + payload;
}

// Hosts are upgraded one by one, and a server keeps what it was sent. So no change to a header may change these bytes.
TEST(Parts, VersionOneIsReadAndALaterOneIsRefusedAsThat) {
  const std::string frame =
      "\x22\0\0\0\1\0\0\0\1\0\0\0\1\2\0\0"s + std::string(16, '\0') + "hi" + std::string(14, '\0');
  const std::string parcel =
      enveloped(27, R"({"host":"n","key":{"producer":5,"stream":1},)"
                    R"("definition":{"name":"log","run":2,"labels":{},"opened":3}})") +
      enveloped(9, std::string(os::bytes_of(std::array<u64, 9>{5, 1, 0, 0, 0, 1, 1, 2, 4})) + frame);
  std::string message = "PDXP\1\0\0\0"s.append(os::bytes_of(std::array<u64, 3>{7, parcel.size(), 0})) + parcel;

  Joiner joiner({});
  const Parcel read = parse(joiner.take("n", message, {1, 1}).value().bytes);
  EXPECT_EQ(local_name(read.prefaces.at(0)), "n/log");
  EXPECT_EQ(local_producer(read.prefaces.at(0)), 7592931296611057430);
  EXPECT_EQ(read.entries.at(0).event.time, 4);
  EXPECT_EQ(std::get<streams::Frames>(read.entries.at(0).event.what).bytes, frame);

  message[4] = 2;
  EXPECT_THAT([&] { joiner.take("n", message, {2, 2}); }, ThrowsMessage<Error>(HasSubstr("version 2")));
}

TEST(Parcels, OneThatWouldMisleadAReaderOfHistoryIsRefused) {
  const auto parcel_of = [](streams::Position next, const decltype(streams::Event::what)& what) {
    std::string bytes;
    encode(Preface{"n", {5, 1}, {.name = "log"}}, bytes);
    encode(streams::Event{{5, 1}, {}, next, 1, what}, bytes);
    return bytes;
  };
  const std::string text = test::forged_frame(records::FrameKind::text, 1, "sixteen bytes...");
  const std::string undefined = test::ForgedFormat("", "text").print(1);
  EXPECT_EQ(parse(parcel_of({1, {1, 16}}, streams::Frames{text})).entries.size(), 1);
  for (const auto& [bytes, cause] : std::vector<std::pair<std::string, std::string>>{
           {parcel_of({1, {1, 17}}, streams::Frames{text}), "do not go with"},
           {parcel_of({2, {1, 16}}, streams::Frames{text}), "several chunks"},
           {parcel_of({1, {1, 4}}, streams::Frames{undefined}), "not defined"},
           {parcel_of({1}, streams::Gap{"bored"}), "unknown reason"},
           {parcel_of({1}, streams::Checkpoint{.columns = -1}), "out of range"},
           {parcel_of({}, streams::Ending{}), "does not end after"}}) {
    EXPECT_THAT([&parcel = bytes] { parse(parcel); }, ThrowsMessage<Error>(HasSubstr(cause)));
  }
}

}  // namespace
}  // namespace perdix::parcels
