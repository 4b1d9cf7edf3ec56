#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "tokens/vocabularies.hpp"

namespace perdix::test {
namespace {

using testing::HasSubstr;

TEST(Detokenizer, CharacterSplitBetweenTokensComesWhole) {
  const SharedTable table = table_of(tokenizer_json(kByteLevel, {"ĠðŁ", "ĻĤ!"}));  // 20 F0 9F, and 99 82 21.
  EXPECT_EQ(added_by(table, {0, 1}), (Texts{" ", "🙂!", ""}));
}

TEST(Detokenizer, ByteLevelGivesOneReplacementForEachBrokenCharacter) {
  // F0 9F, 99, ED A0 (a surrogate), C0 (an overlong form), F4 90 (past U+10FFFF).
  const SharedTable table = table_of(tokenizer_json(kByteLevel, {"ðŁ", "Ļ", "íł", "À", "ôĲ", "a"}));
  EXPECT_EQ(added_by(table, {0, 1, 5}), (Texts{"", "", "�a", ""}));
  EXPECT_EQ(added_by(table, {0, 0}), (Texts{"", "�", "�"}));
  EXPECT_EQ(decoded(table, {1, 1, 5, 2, 5, 3, 5, 4}), "��a��a�a��");
}

TEST(Detokenizer, ByteLevelTokenFromOutsideTheAlphabetStandsForItself) {
  const SharedTable table = table_of(tokenizer_json(sequence({kByteLevel}), {"Ġ日", "Ġ b", "ĠÃ©Ċ"}));
  EXPECT_EQ(decoded(table, {0, 1, 2}), "Ġ日Ġ b é\n");
}

TEST(Detokenizer, WordsThatArriveOneAtATimeKeepTheirSpace) {
  for (const std::string& decoder : {kMetaspace, llama_decoder()}) {
    EXPECT_EQ(added_by(table_of(tokenizer_json(decoder, {"▁red", "▁fox"})), {0, 1}), (Texts{"red", " fox", ""}));
  }
}

TEST(Detokenizer, EachFamilyStartsATextInItsOwnWay) {
  const std::string metaspace = R"({"type":"Metaspace","replacement":"▁",)";
  const std::pair<std::string, std::string> cases[] = {{kMetaspace, "ab  a b"},
                                                       {metaspace + R"("prepend_scheme":"first"})", "ab  a b"},
                                                       {metaspace + R"("prepend_scheme":"never"})", "  a b  a b"},
                                                       {metaspace + R"("add_prefix_space":true})", "ab  a b"},
                                                       {metaspace + R"("add_prefix_space":false})", "  a b  a b"},
                                                       {llama_decoder(), " a b  a b"},
                                                       {sequence({kMarkToSpace, kByteFallback, kFuse}), "  a b  a b"},
                                                       {sequence({kMarkToSpace, kStripSpace}), " a b a b"},
                                                       {sequence({}), "▁▁a▁b▁▁a▁b"},
                                                       {"null", "▁▁a▁b ▁▁a▁b"}};
  for (const auto& [decoder, text] : cases) {
    EXPECT_EQ(decoded(table_of(tokenizer_json(decoder, {"▁▁a▁b"})), {0, 0}), text) << decoder;
  }
}

TEST(Detokenizer, WordPieceJoinsWordsAndClosesUpPunctuation) {
  const Texts words = {"##s", "fox", "."};
  const std::string decoder = R"({"type":"WordPiece","prefix":"##","cleanup":)";
  EXPECT_EQ(decoded(table_of(tokenizer_json(decoder + "true}", words)), {0, 1, 0, 2}), "##s foxs.");
  EXPECT_EQ(decoded(table_of(tokenizer_json(decoder + "false}", words)), {0, 1, 0, 2}), "##s foxs .");
}

SharedTable fallback_table(const std::string& decoder = llama_decoder()) {
  const Texts pieces = {"<0xE6>", "<0x97>", "<0xA5>", "▁a", "<0x20>", "<s>", "<0xE2>", "<0x96>", "<0x81>", "<0xZZ>"};
  return table_of(tokenizer_json(decoder, pieces, special("<s>")));
}

TEST(Detokenizer, FallbackBytesMakeACharacter) {
  EXPECT_EQ(decoded(fallback_table(), {0, 1, 2}), "日");
  EXPECT_EQ(added_by(fallback_table(), {0, 1, 2, 3}), (Texts{"", "", "", "日 a", ""}));
  EXPECT_EQ(decoded(fallback_table(), {4, 4, 9}), " <0xZZ>");
}

TEST(Detokenizer, OneBadFallbackByteSpoilsItsWholeRun) {
  EXPECT_EQ(added_by(fallback_table(), {0, 1, 2, 1, 4, 3, 4}), (Texts{"", "", "", "����", "�", " a", "", " "}));
  EXPECT_EQ(decoded(fallback_table(), {0, 1, 2, 0}), "����");
}

TEST(Detokenizer, RunPastTheLimitIsShownAndStands) {
  Ids ids;
  std::string text;
  while (ids.size() + 3 <= tokens::kMaxHeldRun) {
    ids.insert(ids.end(), {0, 1, 2});
    text += "日";
  }
  ids.insert(ids.end(), {0, 1, 2, 1});
  const Texts added = added_by(fallback_table(), ids);
  EXPECT_EQ(added[tokens::kMaxHeldRun], text);
  EXPECT_EQ(joined(added), text + "����");
}

TEST(Detokenizer, MarkSpelledInBytesIsASpaceOnlyIfReplacedAfterThem) {
  const Ids ids = {6, 7, 8, 3, 6, 7, 8};
  EXPECT_EQ(decoded(fallback_table(), ids), "▁ a▁");
  EXPECT_EQ(decoded(fallback_table(sequence({kByteFallback, kFuse, kMarkToSpace})), ids), "  a ");
  EXPECT_EQ(decoded(fallback_table(sequence({kByteFallback, kMetaspace})), ids), " a ");
}

TEST(Detokenizer, TokenThatIsLeftOutIsAsIfItNeverCame) {
  const Ids ids = {5, 10, UINT32_MAX, 3, 0, 5, 1, 10, 2};
  EXPECT_EQ(decoded(fallback_table(), ids), "a日");
  EXPECT_EQ(decoded(fallback_table(), ids, {.skip_special = false}), "<s> a�<s>��");
  EXPECT_EQ(decoded(fallback_table(kMetaspace), {5, 10, 3}), "a");
}

TEST(Detokenizer, AddedTokenHasTheIdOfItsTextOrElseTheNext) {
  const SharedTable table = table_of(R"({"decoder":{"type":"Fuse"},"model":{"vocab":{"a":0,"b":1,"<s>":7}},
      "added_tokens":[{"id":7,"content":"<s>","special":true},{"id":8,"content":"X"},{"id":9,"content":"Y"}]})");
  EXPECT_EQ(decoded(table, {0, 1, 2, 3, 4, 7, 8, 9}), "abXY");
  EXPECT_EQ(decoded(table, {7}, {.skip_special = false}), "<s>");
}

TEST(Detokenizer, UnigramListsItsTokensInOrder) {
  const std::string model = R"("model":{"type":"Unigram","vocab":[["</s>",0.0],["▁b",-1.5],["a",-2]]})";
  EXPECT_EQ(decoded(table_of("{" + special("</s>") + model + R"(,"decoder":)" + kMetaspace + "}"), {1, 2, 1, 0}),
            "ba b");
}

std::string with_normalized_token(const std::string& normalizer, const std::string& content) {
  return tokenizer_json(
      kFuse, {"a"},
      R"("normalizer":)" + normalizer + R"(,"added_tokens":[{"normalized":true,"content":")" + content + "\"}],");
}

TEST(Detokenizer, NormalizedAddedTokenReadsAsTheNormalizerLeavesIt) {
  const std::pair<std::string, std::string> cases[] = {
      {"null", " Ｅ\u0301   İ "},
      {R"({"type":"NFKC"})", " É   İ "},
      {R"({"type":"NFD"})", " Ｅ\u0301   I\u0307 "},
      {R"({"type":"Lowercase"})", " ｅ\u0301   i\u0307 "},
      {R"({"type":"Strip","strip_left":false,"strip_right":true})", " Ｅ\u0301   İ"},
      {R"({"type":"Replace","pattern":{"Regex":" {2,}"},"content":"▁"})", " Ｅ\u0301▁İ "},
      {R"({"type":"Sequence","normalizers":[{"type":"Prepend","prepend":"▁"},
           {"type":"Replace","pattern":{"String":" "},"content":"▁"}]})",
       "▁▁Ｅ\u0301▁▁▁İ▁"}};
  for (const auto& [normalizer, text] : cases) {
    EXPECT_EQ(decoded(table_of(with_normalized_token(normalizer, " Ｅ\u0301   İ ")), {1}), text) << normalizer;
  }
}

TEST(Detokenizer, NormalizerIsRefusedOnlyWhereItMatters) {
  const std::string bert = R"({"type":"BertNormalizer","lowercase":true})";
  EXPECT_EQ(decoded(table_of(with_normalized_token(bert, "Fox")), {1}), "fox");
  EXPECT_THAT(compile_error(with_normalized_token(bert, "Café")),
              HasSubstr("'BertNormalizer' is not supported for the added token 'Café'"));
  EXPECT_THAT(compile_error(with_normalized_token(R"({"type":"Precompiled","precompiled_charsmap":"AAAAAA=="})", "x")),
              HasSubstr("damaged"));
  EXPECT_EQ(decoded(table_of(tokenizer_json(kFuse, {"a"}, R"("normalizer":{"type":"New"},)" + special("x"))), {0}),
            "a");
}

TEST(Detokenizer, WhatCannotBeFollowedIsRefusedByName) {
  const std::pair<std::string, std::string> cases[] = {
      {R"({"type":"CTC"})", "'CTC' is not supported"},
      {sequence({kFuse, sequence({R"({"type":"BPEDecoder"})"})}), "'BPEDecoder' is not supported"},
      {sequence({kFuse, kByteFallback}), "'Fuse' then 'ByteFallback' is not supported"},
      {sequence({kByteLevel, kMarkToSpace}), "'ByteLevel' then 'Replace' is not supported"},
      {sequence({kByteFallback, kStripSpace}), "'ByteFallback' then 'Strip' is not supported"},
      {sequence({kFuse, R"({"type":"Strip","content":" ","start":0,"stop":1})"}),
       "'Strip' is not supported at the end"},
      {R"({"type":"Replace","pattern":{"Regex":"a+"},"content":""})", "'Replace' is not supported with a Regex"},
      {R"({"type":"Metaspace","replacement":"ab"})", "'replacement' to be one character"},
      {R"({"type":"Metaspace","replacement":"_","prepend_scheme":"last"})", "prepend_scheme 'last'"},
      {R"({"type":"a\nb"})", "'a?b' is not supported"},
      {"7", "needs 'type'"}};
  for (const auto& [decoder, cause] : cases)
    EXPECT_THAT(compile_error(tokenizer_json(decoder, {"a"})), HasSubstr(cause));
}

TEST(Detokenizer, StateStaysTheSameOverOrdinaryTokens) {
  for (const std::string& steps : {kByteLevel, kMetaspace, llama_decoder()}) {
    tokens::Detokenizer decoder(table_of(tokenizer_json(steps, {"▁red", "fox"})),
                                {.end_tokens = {9}, .stop = {"</end>"}});
    EXPECT_EQ(decoder.state(), "");
    std::string text;
    decoder.feed(0, text);
    const std::string state = decoder.state();
    for (const std::uint32_t id : {1, 0, 5, 1}) {
      decoder.feed(id, text);
      EXPECT_EQ(decoder.state(), state) << steps;
    }
  }
}

TEST(Detokenizer, RestoringAtEveryTokenChangesNothing) {
  const SharedTable tables[] = {fallback_table(), fallback_table(sequence({kByteFallback, kMetaspace})),
                                table_of(tokenizer_json(kByteLevel, {"æ", "Ĺ", "¥", "Ġa", "Ġ", "ðŁ", "ĻĤ"}))};
  std::mt19937 random(1);
  for (int round = 0; round < 1500; ++round) {
    Ids ids;
    while (random() % 8 != 0) {
      const Ids choices[] = {{0, 1, 2}, {6, 7, 8}, {3}, {static_cast<std::uint32_t>(random() % 11)}};
      for (const std::uint32_t id : choices[random() % 4]) ids.push_back(id);
    }
    const Decoding decoding{.end_tokens = {9}, .stop = {"日 a日", " a a a"}, .skip_special = round % 2 == 0};
    const SharedTable& table = tables[round % 3];
    ASSERT_EQ(added_by(table, ids, decoding, true), added_by(table, ids, decoding, false)) << round;
  }
}

}  // namespace
}  // namespace perdix::test
