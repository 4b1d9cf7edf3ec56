#include "bench/harness/printed_lines.hpp"

#include <gmock/gmock.h>

#include "bench/harness/checker.hpp"

namespace perdix::bench {
namespace {

constexpr std::string_view kFirstOfBlockOne = "block 1 thread 0 loss 1.4286\n";

std::string complaint_about(const std::string& text, const std::vector<u32>& launches) {
  try {
    PrintedLines(2).check("it", text, launches);
  } catch (const Mismatch& mismatch) {
    return mismatch.what();
  }
  return "";
}

std::string text_of_blocks(u32 blocks) { return std::string(PrintedLines(2).text_of(blocks)); }

std::string with_line_replaced(std::string_view by) {
  std::string text = text_of_blocks(2);
  return text.replace(text.find(kFirstOfBlockOne), kFirstOfBlockOne.size(), by);
}

TEST(PrintedLines, MayComeInAnyOrder) {
  EXPECT_EQ(complaint_about(with_line_replaced("") + text_of_blocks(1) + std::string(kFirstOfBlockOne), {1, 2}), "");
}

TEST(PrintedLines, MustComeOnceForEachLaunch) {
  EXPECT_EQ(complaint_about(with_line_replaced(""), {2}),
            "it has this line 0 times, not 1: block 1 thread 0 loss 1.4286");
  EXPECT_THAT(complaint_about(text_of_blocks(2) + text_of_blocks(1), {2}), testing::HasSubstr("2 times, not 1"));
}

TEST(PrintedLines, MustBeExact) {
  for (const char* line : {"block 1 thread 0 loss 1.4287\n", "block 2 thread 0 loss 2.8571\n", "\n", "block 1 thr"}) {
    EXPECT_THAT(complaint_about(with_line_replaced(line), {2}), testing::HasSubstr("a line that was not printed"));
  }
}

}  // namespace
}  // namespace perdix::bench
