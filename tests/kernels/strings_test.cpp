#include <gmock/gmock.h>

#include <perdix/perdix.cuh>
#include <random>

#include "support/gpu.hpp"
#include "support/sandbox.hpp"

namespace perdix::test {
namespace {

using Offsets = std::vector<std::uint64_t>;

class WriteStrings : public Sandbox {
 protected:
  void SetUp() override { PERDIX_REQUIRE_GPU(); }

  static void write(const std::string& name, const std::string& text, const Offsets& offsets) {
    Producer producer({.ring_bytes = std::size_t{4} << 20});
    const Stream stream = producer.open(name);
    const auto device_text = DeviceBuffer<char>::from_host(text);
    const auto device_offsets = DeviceBuffer<std::uint64_t>::from_host(offsets);
    write_strings(stream.writer(), device_text, device_offsets);
    ASSERT_TRUE(producer.close());
  }

  static Offsets line_offsets(const std::string& text) {
    Offsets offsets{0};
    while (offsets.back() < text.size())
      offsets.push_back(std::min(text.find('\n', offsets.back()), text.size() - 1) + 1);
    return offsets;
  }

  static std::vector<std::string> texts(const std::string& name) {
    std::vector<std::string> all;
    for (const Fields& record : records(name)) all.push_back(record.at("text"));
    return all;
  }
};

TEST_F(WriteStrings, EachLicenceTextComesBackAsItsFile) {
  int files = 0;
  for (const auto& entry : std::filesystem::directory_iterator("/usr/share/common-licenses")) {
    const std::string text = os::read_file(entry.path());
    const std::string name = entry.path().filename();
    write(name, text, line_offsets(text));
    EXPECT_TRUE(raw(name) == text) << name;
    ++files;
  }
  EXPECT_GT(files, 0);
}

TEST_F(WriteStrings, EachStringIsARecordInOrder) {
  std::mt19937 random(3);
  std::vector<std::string> strings;
  std::string text;
  Offsets offsets{0};
  for (int i = 0; i < 333; ++i) {
    const std::size_t length = i % 50 == 7 ? 700'000 : random() % 40;
    text += strings.emplace_back(length, static_cast<char>('a' + i % 26));
    offsets.push_back(text.size());
  }
  write("batch", text, offsets);
  EXPECT_TRUE(texts("batch") == strings);
}

TEST_F(WriteStrings, AnEmptyBatchWritesNothing) {
  write("none", "", {});
  write("one offset", "abc", {0});
  EXPECT_EQ(raw("none") + raw("one offset"), "");
}

TEST_F(WriteStrings, BadOffsetsEndTheBatchWithAnError) {
  using testing::ElementsAre;
  using testing::HasSubstr;
  write("falls", "abcdef", {0, 2, 4, 3, 6});
  write("outside", "abcdef", {0, 7});
  EXPECT_THAT(texts("falls"), ElementsAre("ab", "cd", HasSubstr("write_strings stopped")));
  EXPECT_THAT(texts("outside"), ElementsAre(HasSubstr("write_strings stopped")));
}

using UnsanitizedWriteStrings = WriteStrings;

TEST_F(UnsanitizedWriteStrings, AQuarterGibibytePassesThroughFourMebibytesUnchanged) {
  const std::string text = random_bytes(std::size_t{256} << 20, 4);
  write("lines", text, line_offsets(text));
  EXPECT_TRUE(raw("lines") == text);
  write("one record", text, {0, text.size()});
  EXPECT_TRUE(raw("one record") == text);
}

}  // namespace
}  // namespace perdix::test
