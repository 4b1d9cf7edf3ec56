// Small vocabularies for tests. The texts that tests expect of them follow `tokenizers` 0.23.
#pragma once

#include <perdix/error.hpp>

#include <memory>
#include <string>
#include <vector>

#include "tokens/detokenizer.hpp"

namespace perdix::test {

using Ids = std::vector<std::uint32_t>;
using Texts = std::vector<std::string>;
using SharedTable = std::shared_ptr<const tokens::Table>;

inline const std::string kByteLevel = R"({"type":"ByteLevel"})";
inline const std::string kMetaspace = R"({"type":"Metaspace","replacement":"▁","prepend_scheme":"always"})";
inline const std::string kMarkToSpace = R"({"type":"Replace","pattern":{"String":"▁"},"content":" "})";
inline const std::string kByteFallback = R"({"type":"ByteFallback"})";
inline const std::string kFuse = R"({"type":"Fuse"})";
inline const std::string kStripSpace = R"({"type":"Strip","content":" ","start":1,"stop":0})";

inline std::string joined(const Texts& texts, const std::string& between = "") {
  std::string all;
  for (std::size_t i = 0; i < texts.size(); ++i) all.append(i == 0 ? "" : between).append(texts[i]);
  return all;
}

inline std::string sequence(const Texts& steps) {
  return R"({"type":"Sequence","decoders":[)" + joined(steps, ",") + "]}";
}

inline std::string llama_decoder() { return sequence({kMarkToSpace, kByteFallback, kFuse, kStripSpace}); }

/// Tokens have their places as ids. `more` is further members, each with a comma after it.
inline std::string tokenizer_json(const std::string& decoder, Texts tokens, const std::string& more = "") {
  for (std::size_t id = 0; id < tokens.size(); ++id) tokens[id] = '"' + tokens[id] + "\":" + std::to_string(id);
  return "{" + more + R"("decoder":)" + decoder + R"(,"model":{"type":"BPE","vocab":{)" + joined(tokens, ",") +
         R"(},"merges":[["a","b"]]}})";
}

inline std::string special(const std::string& content) {
  return R"("added_tokens":[{"content":")" + content + R"(","special":true}],)";
}

inline SharedTable table_of(std::string_view contents) {
  return std::make_shared<const tokens::Table>(tokens::compile(contents));
}

/// What each token adds until the stream ends. If it does not, then last what `finish` adds.
/// Each token goes to a new Detokenizer that has only the state of the last, if `restores`.
inline Texts added_by(const SharedTable& table, const Ids& ids, const Decoding& decoding = {}, bool restores = true) {
  Texts added;
  tokens::Detokenizer decoder(table, decoding);
  for (const std::uint32_t id : ids) {
    if (!decoder.feed(id, added.emplace_back())) return added;
    if (restores) decoder = tokens::Detokenizer(table, decoding, decoder.state());
  }
  decoder.finish(added.emplace_back());
  return added;
}

inline std::string decoded(const SharedTable& table, const Ids& ids, const Decoding& decoding = {}) {
  return joined(added_by(table, ids, decoding));
}

template <class Action>
std::string refusal_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "(not refused)";
}

inline std::string compile_error(std::string_view contents) {
  return refusal_of([&] { tokens::compile(contents); });
}

}  // namespace perdix::test
