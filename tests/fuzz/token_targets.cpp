// Vocabulary files, and the tables and states that a daemon takes from its peers and from history.
#include <algorithm>

#include "fuzz/target.hpp"
#include "tokens/vocabularies.hpp"
#include "utf8/utf8.hpp"

namespace perdix::fuzz {
namespace {

void fuzz_vocabulary(std::string_view input) {
  // A high id makes a table of megabytes, which takes seconds here and tries nothing new.
  if (!std::ranges::search_n(input, 5, true, {}, [](char byte) { return byte >= '0' && byte <= '9'; }).empty()) return;
  try {
    const std::string table = tokens::compile(input);
    const auto read = unless_refused([&] { return std::make_shared<const tokens::Table>(table); });
    require(read.has_value(), "a daemon takes every table that compiles");
    require(text::is_utf8(test::decoded(*read, {0, 1, 2, 3, 4, 5, 6, 7, 0})), "the text is UTF-8");
  } catch (const Error& error) {
    const std::string_view reason = error.what();
    require(text::is_utf8(reason) && reason.find('\n') == std::string_view::npos, "a refusal is one line of text");
  }
}

Strings vocabulary_seeds() {
  using namespace test;
  const Texts bytes = {"<0xE2>", "<0x96>", "<0x81>", "▁a", "<0x20>", "<s>"};
  const auto normalized = [](const std::string& steps) {
    return R"("added_tokens":[{"content":" Aé  b","normalized":true}],"normalizer":{"type":"Sequence","normalizers":[)" +
           steps + "]},";
  };
  return {tokenizer_json(llama_decoder(), bytes, special("<s>")),
          tokenizer_json(sequence({kByteFallback, kMetaspace}), bytes),
          tokenizer_json(kByteLevel, {"ðŁ", "ĻĤ", "Ġa", "日"}),
          tokenizer_json(R"({"type":"WordPiece","prefix":"##","cleanup":true})", {"a", "##b", "."},
                         normalized(R"({"type":"NFKC"},{"type":"Lowercase"},{"type":"Strip"})")),
          R"({"model":{"vocab":[["a",0.5],["b",-1]]}})",
          "cmVk 0\r\n8J8= 2\nmYIh 3\n"};
}

Strings vocabulary_words() {
  Strings words = json_words();
  words.insert(words.end(), {"\xFF\xFE", "NFD", "Prepend", "ByteLevel", "BertNormalizer", "Regex", " {2,}", "never",
                             R"("add_prefix_space":false,)", R"({"type":"Fuse"},)",
                             R"({"type":"Precompiled","precompiled_charsmap":"CAAAAAAAAAAAAAAAYQA="},)"});
  return words;
}

std::string decode_in_turns(const test::SharedTable& table, const Decoding& decoding, std::string_view state,
                            const test::Ids& ids, bool restores) {
  std::string out;
  tokens::Detokenizer decoder(table, decoding, state);
  for (const std::uint32_t id : ids) {
    const std::size_t before = out.size();
    decoder.feed(id, out);
    require(text::is_utf8(std::string_view(out).substr(before)), "a token adds whole characters");
    require(decoder.state().size() < 2048, "the state is small");
    if (restores) decoder = tokens::Detokenizer(table, decoding, decoder.state());
  }
  decoder.finish(out);
  return out;
}

/// A byte for the end token and for special tokens; then, each ending in '|', two stop strings, a state, and a byte
/// for each id; and last a table. An id past 127 repeats those before it, to make long runs.
void fuzz_decoder(std::string_view bytes) {
  Input input(bytes);
  const std::uint64_t choice = input.number();
  Decoding decoding{.end_tokens = {static_cast<std::uint32_t>(choice / 2)}, .skip_special = choice % 2 == 0};
  Strings stops;
  for (int i = 0; i < 2; ++i) {
    const std::string_view stop = input.take_until("|");
    if (!stop.empty()) stops.emplace_back(stop);
  }
  const std::string_view state = input.take_until("|");
  test::Ids ids;
  for (const unsigned char id : input.take_until("|")) {
    if (id < 128) ids.push_back(id);
    for (std::size_t i = 0, count = ids.size(); id >= 128 && i < count && ids.size() < 1200; ++i) ids.push_back(ids[i]);
  }
  const auto table = unless_refused([&] { return std::make_shared<const tokens::Table>(std::string(input.rest())); });
  if (!table) return;

  std::string text = decode_in_turns(*table, decoding, state, ids, false);
  decoding.stop = stops;
  if (!unless_refused([&] { return tokens::Detokenizer(*table, decoding); })) return;
  std::size_t end = text.size();
  for (const std::string& stop : stops) end = std::min(end, text.find(stop));
  require_equal(decode_in_turns(*table, decoding, state, ids, true), text.substr(0, end),
                "the text ends before the earliest stop string, and restoring a state changes nothing");
}

Strings decoder_seeds() {
  using namespace std::string_literals;
  Strings seeds;
  for (const std::string& file : vocabulary_seeds()) {
    const std::string table = tokens::compile(file);
    seeds.push_back("\x12 a a|b||\3\0\1\2\5\3\4\x80|"s + table);
    seeds.push_back(
        "\x13"
        "ab||\1\1\0\0\2\0\1\0\0\0\0\0\xE2\x96"
        "a|\2\0\1\2\x80\x80|"s +
        table);
  }
  return seeds;
}

}  // namespace

Targets token_targets() {
  return {{"vocabulary", fuzz_vocabulary, vocabulary_seeds, vocabulary_words(), 512, 1000},
          {"decoder", fuzz_decoder, decoder_seeds, {"|", "▁", "�"}, 256, 500}};
}

}  // namespace perdix::fuzz
