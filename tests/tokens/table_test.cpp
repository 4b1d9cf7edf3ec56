#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tokens/vocabularies.hpp"

namespace perdix::test {
namespace {

using testing::HasSubstr;
using namespace std::string_literals;

// Programs that are already built send this, and history holds these states. Neither may ever be edited here.
const std::string kReleasedTable =
    "PXVB\1\0\0\0\6\0\0\0\2\0\0\0"
    "\x81\x25\0\0\1\0\0\0_\0\0\0\2\0\0\0"
    "\0\0\0\0\4\0\1\0"   // " red"
    "\4\0\0\0\1\0\2\0"   // The byte A5.
    "\5\0\0\0\3\0\1\1"   // "<s>", which is special.
    "\0\0\0\0\0\0\0\0"   // None.
    "\10\0\0\0\2\0\1\0"  // 99 82.
    "\12\0\0\0\4\0\1\0"  // "___x"
    "\1\0\0\0\3\0\1\0"   // The same six as first tokens: "red", and no other change.
    "\4\0\0\0\1\0\2\0"
    "\5\0\0\0\3\0\1\1"
    "\0\0\0\0\0\0\0\0"
    "\10\0\0\0\2\0\1\0"
    "\12\0\0\0\4\0\1\0"
    " red\xA5<s>\x99\x82___x"s;

std::string resumed(const std::string& state, const Ids& ids) {
  tokens::Detokenizer decoder(std::make_shared<const tokens::Table>(kReleasedTable), {.stop = {"</end>"}}, state);
  std::string text;
  for (const std::uint32_t id : ids) decoder.feed(id, text);
  decoder.finish(text);
  return text;
}

TEST(Table, ReleasedTableIsStillRead) {
  EXPECT_EQ(resumed("", {2, 3, 0, 0, 1, 1, 6}), "red red��");
  EXPECT_EQ(resumed("", {5, 5}), "_x___x");
}

TEST(Table, ReleasedStatesAreStillRead) {
  EXPECT_EQ(resumed("\1\1\0\0\0\0\0\0\1\0\0\0"s, {5, 0}), "__x red");
  EXPECT_EQ(resumed("\1\1\2\0\0\0\3\0\0\0\0\0\xF0\x9F</e"s, {4}), "</e🙂");
  EXPECT_EQ(resumed("\1\1\0\0\5\0\0\0\0\0\0\0▁\xE6\x97"s, {1}), " 日");
  EXPECT_EQ(resumed("\1\3\0\0\5\0\0\0\0\0\0\0▁\xE6\x97"s, {1}), "日");
  EXPECT_EQ(resumed("\1\5\0\0\2\0\0\0\0\0\0\0\xE6\x97"s, {1}), "���");
  EXPECT_EQ(resumed("\1\11\0\0\0\0\0\0\0\0\0\0"s, {0}), "");
}

TEST(Table, DamagedStateIsThatOfAStreamThatHasBegun) {
  for (const std::string& state :
       {"x"s, "\2\0\0\0\0\0\1\0\0\0\0\0x"s, "\1\0\0\0\0\0\2\0\0\0\0\0x"s, "\1\0\1\0\0\0\0\0\0\0\0\0x"s,
        "\1\0\0\0\1\0\0\0\0\0\0\0\xFF"s, "\1\0\0\0\0\0\1\0\0\0\0\0\xFF"s}) {
    EXPECT_EQ(resumed(state, {0}), " red");
  }
}

TEST(Table, MalformedTableIsRefused) {
  const auto refusal = [](std::size_t at, const std::string& bytes) {
    return refusal_of([&] { tokens::Table(std::string(kReleasedTable).replace(at, bytes.size(), bytes)); });
  };
  EXPECT_THAT(refusal(0, "Q"), HasSubstr("does not start as one"));
  EXPECT_THAT(refusal(4, "\2"), HasSubstr("version"));
  EXPECT_THAT(refusal(8, "\0\0\0\x80"s), HasSubstr("shorter than its slots"));
  EXPECT_THAT(refusal(12, "\3"), HasSubstr("form"));
  EXPECT_THAT(refusal(17, "\xD8"), HasSubstr("character"));
  EXPECT_THAT(refusal(32, "\xFF\xFF\xFF\xFF"), HasSubstr("outside"));
  EXPECT_THAT(refusal(37, "\x10"), HasSubstr("too long"));
  EXPECT_THAT(refusal(38, "\3"), HasSubstr("unknown kind"));
  EXPECT_THAT(refusal(44, "\0"s), HasSubstr("not one byte"));
  EXPECT_THAT(refusal(kReleasedTable.size(), std::string(tokens::kMaxTableSize, ' ')), HasSubstr("16 MiB"));
  for (std::size_t size = 0; size < kReleasedTable.size(); ++size) {
    EXPECT_THROW(tokens::Table(kReleasedTable.substr(0, size)), Error) << size;
  }
}

TEST(Table, VocabularyPastALimitIsRefused) {
  EXPECT_THAT(compile_error("YQ== 4000000000"), HasSubstr("16 MiB, as it has the id 4000000000"));
  EXPECT_THAT(compile_error("YQ== 2097150"), HasSubstr("16 MiB"));
  EXPECT_EQ(decoded(table_of(tokenizer_json(kFuse, {std::string(4096, 'a')})), {0}).size(), 4096U);
  EXPECT_THAT(compile_error(tokenizer_json(kFuse, {std::string(4097, 'a')})), HasSubstr("limit of 4096 bytes"));
  const std::string grows = R"({"type":"Replace","pattern":{"String":"a"},"content":"aaaaaaaa"})";
  EXPECT_THAT(compile_error(tokenizer_json(sequence(Texts(30, grows)), {"a"})), HasSubstr("limit of 4096 bytes"));
}

}  // namespace
}  // namespace perdix::test
