#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <perdix/tokens.hpp>

#include "support/sandbox.hpp"
#include "tokens/vocabularies.hpp"

namespace perdix::test {
namespace {

using testing::HasSubstr;
using namespace std::string_literals;

// "red", " fox", F0 9F, 99 82 21, and Whisper's empty token.
const std::string kTiktoken = "cmVk 0\nIGZveA== 1\n8J8= 2\nmYIh 5\n= 6\n";
// Its first piece is "<unk>".
const std::string kSentencePiece = "\n\x0E\n\5<unk>\x15\0\0\0\0\x18\2"s;

TEST(VocabularyFile, TiktokenIsBytesByRank) {
  EXPECT_EQ(added_by(table_of(kTiktoken), {1, 0, 2, 3, 6, 5, 2}), (Texts{" fox", "red", "", "", "", "🙂!", "", "�"}));
}

std::string as_utf16(std::u16string_view text, bool is_big_endian) {
  std::string bytes;
  for (const char16_t unit : u"\uFEFF" + std::u16string(text)) {
    bytes += static_cast<char>(is_big_endian ? unit >> 8U : unit);
    bytes += static_cast<char>(is_big_endian ? unit : unit >> 8U);
  }
  return bytes;
}

TEST(VocabularyFile, IsReadAsEditorsSaveIt) {
  for (const std::string& file : {"\uFEFFcmVk 0\r\nIGZveA== 1\r\n"s, "cmVk 0\rIGZveA== 1"s,
                                  "\n \n cmVk\t0 \n\nIGZveA==  1\n\n"s, "IGZveA== 1\ncmVk 0\n"s}) {
    EXPECT_EQ(decoded(table_of(file), {0, 1}), "red fox") << file;
  }
  const std::string json =
      "\uFEFF\r\n{\r\n\t\"model\": {\"vocab\": {\"\\u65e5\": 0,\r\n \"\\ud83d\\ude42\": 1}}\r\n}\r\n";
  EXPECT_EQ(decoded(table_of(json), {0, 1}), "日 🙂");
}

TEST(VocabularyFile, OneThatIsNotUtf8IsToldSo) {
  const std::u16string json = u"{\"model\":{\"vocab\":{\"a\":0}}}";
  for (const std::string& file : {as_utf16(u"cmVk 0\r\n", false), as_utf16(json, false), as_utf16(json, true),
                                  as_utf16(json, false).substr(2), "{\"model\":{\"vocab\":{\"caf\xE9\":0}}}"s}) {
    EXPECT_THAT(compile_error(file), HasSubstr("not UTF-8")) << file;
  }
}

TEST(VocabularyFile, TokensMayBeNamedLikeMembers) {
  EXPECT_EQ(decoded(table_of(tokenizer_json("null", {"merges", "model", "vocab"})), {0, 1, 2}), "merges model vocab");
}

TEST(VocabularyFile, WrongFileIsToldWhatToGive) {
  const std::pair<std::string, std::string> cases[] = {
      {kSentencePiece, "SentencePiece model: give the tokenizer.json"},
      {R"({"tokenizer_class":"GPT2Tokenizer"})", "tokenizer_config.json: give the model's tokenizer.json"},
      {R"({"!":0,"model":1})", "give the model's tokenizer.json"},
      {"#version: 0.2\nĠ t\n", "give a tokenizer.json, or a .tiktoken file"},
      {"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"},
      {"\uFEFF \n", "is empty"}};
  for (const auto& [file, advice] : cases) EXPECT_THAT(compile_error(file), HasSubstr(advice));
}

TEST(VocabularyFile, DamageIsNamed) {
  const std::pair<std::string, std::string> cases[] = {
      {"cmVk 0\r\n\r\ncmV 1", "line 3 is not"},
      {"cmVk 0\ncm!k 1", "line 2 is not"},
      {"cmVk 0\nYQ== -1", "line 2 is not"},
      {"cmVk 0\nYQ== 1 2", "line 2 is not"},
      {"cmVk 0\nYQ==", "line 2 is not"},
      {"cmVk 0\nYQ== 0", "line 2 repeats the rank 0"},
      {"{\n\"model\":{\"vocab\":{\"a", "not valid JSON: parse error at line 2"},
      {"{\"a\":" + std::string(100'000, '['), "nested more than 64 deep"},
      {"\xFF\xFE{\0\0\xD8"s, "not UTF-8"},
      {R"({"model":{}})", "no 'vocab'"},
      {R"({"model":{"vocab":{}}})", "no tokens"},
      {R"({"model":{"vocab":{"a":-1}}})", "the id of the token 'a'"},
      {R"({"model":{"vocab":{"a":1,"b":1}}})", "two tokens have the id 1"},
      {R"({"model":{"vocab":[["a",0],"b"]}})", "entry 1"},
      {R"({"model":{"vocab":{"a":0}},"added_tokens":[{"id":1}]})", "needs 'content'"}};
  for (const auto& [file, cause] : cases) EXPECT_THAT(compile_error(file), HasSubstr(cause));
}

TEST(VocabularyFile, IsFoundInAModelsFolder) {
  const TemporaryFolder model;
  const auto refusal = [&] { return refusal_of([&] { Vocabulary::from_file(model.path()); }); };
  EXPECT_THAT(refusal(), HasSubstr("holds no tokenizer.json"));
  os::replace_file(model.path() / "tokenizer.model", kSentencePiece);
  EXPECT_THAT(refusal(), HasSubstr("tokenizer.model: this is a SentencePiece model"));
  os::replace_file(model.path() / "a.tiktoken", kTiktoken);
  EXPECT_NO_THROW(Vocabulary::from_file(model.path()));
  os::replace_file(model.path() / "b.tiktoken", kTiktoken);
  EXPECT_THAT(refusal(), HasSubstr("several .tiktoken files"));
  os::replace_file(model.path() / "tokenizer.json", tokenizer_json(R"({"type":"CTC"})", {"a"}));
  EXPECT_THAT(refusal(), HasSubstr("tokenizer.json: the decoder 'CTC'"));
}

TEST(VocabularyFile, MissingFileAndWeightsAreRefused) {
  const TemporaryFolder model;
  const os::Path path = model.path() / "model.safetensors";
  const auto refusal = [&] { return refusal_of([&] { Vocabulary::from_file(path); }); };
  EXPECT_THAT(refusal(), HasSubstr("model.safetensors: No such file"));
  os::replace_file(path, "");
  std::filesystem::resize_file(path, std::size_t{257} << 20U);
  EXPECT_THAT(refusal(), HasSubstr("larger than 256 MiB"));
}

}  // namespace
}  // namespace perdix::test
