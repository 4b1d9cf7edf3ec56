#include "ring/definitions.hpp"

#include <gtest/gtest.h>

#include "ring/forged.hpp"

namespace perdix::test {
namespace {

class ManyFormats : public testing::Test {
 protected:
  static ForgedFormat numbered(int number) { return {"", std::to_string(number) + std::string(500, '.')}; }

  /// Returns what is then in the writers' table of that ring.
  std::map<detail::u64, int> define(detail::u32 ring, int first, int end) {
    std::map<detail::u64, int> table;
    for (int number = first; number < end; ++number) {
      const ForgedFormat format = numbered(number);
      const std::string frame = format.define();
      definitions_.learn(ring, records::Frame::parse(frame));
      table[format.cell.id % detail::kFormatPlaces] = number;
    }
    return table;
  }

  bool knows(detail::u32 ring, int number) {
    const ForgedFormat format = numbered(number);
    const std::string* const definition = definitions_.find(ring, format.cell.id);
    return definition != nullptr && *definition == format.definition;
  }

  ring::Pages pages_ = ring::Pages::create(1, ring::kHostRing, ring::kSmallestRing, true);
  ring::Definitions definitions_{pages_.annex()};
};

TEST_F(ManyFormats, OldOnesAreForgottenButNoneThatAnyRingsWritersTakeForKnownNotEvenByANewReader) {
  const std::map<detail::u64, int> idle = define(1, 0, 10'000);
  const std::map<detail::u64, int> busy = define(2, 10'000, 60'000);
  for (int reader = 0; reader < 3; ++reader) {
    EXPECT_TRUE(knows(2, 0));
    EXPECT_FALSE(knows(2, 10'000));
    for (const auto& [place, number] : idle) ASSERT_TRUE(knows(1, number)) << reader;
    for (const auto& [place, number] : busy) ASSERT_TRUE(knows(2, number)) << reader;
    definitions_ = ring::Definitions(pages_.annex());
    define(3, 100'000 + reader, 100'001 + reader);
  }
}

}  // namespace
}  // namespace perdix::test
