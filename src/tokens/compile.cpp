#include <perdix/error.hpp>

#include "tokens/formats.hpp"
#include "tokens/table.hpp"
#include "utf8/utf8.hpp"

namespace perdix::tokens {
namespace {

// A protocol buffer whose first field is a piece, which in turn starts with its text.
bool starts_as_sentencepiece(std::string_view bytes) {
  return bytes.size() > 4 && bytes[0] == '\n' && bytes[2] == '\n' && bytes[1] > bytes[3] && bytes[3] > 0 &&
         bytes.substr(4).find('\x15') == static_cast<std::size_t>(bytes[3]);
}

}  // namespace

std::string compile(std::string_view contents) {
  if (starts_as_sentencepiece(contents)) {
    throw Error("this is a SentencePiece model: give the tokenizer.json that transformers' save_pretrained writes");
  }
  if (!text::is_utf8_text(contents)) {
    throw Error("this is not UTF-8 text: give a tokenizer.json or a .tiktoken file, saved as UTF-8");
  }
  if (contents.starts_with("\xEF\xBB\xBF")) contents.remove_prefix(3);
  if (contents.starts_with("version https://git-lfs")) {
    throw Error("this is a Git LFS pointer to a vocabulary: fetch the file itself with 'git lfs pull'");
  }
  const std::size_t start = contents.find_first_not_of(" \t\r\n");
  if (start == std::string_view::npos) throw Error("the vocabulary is empty");
  if (contents[start] == '{') return compile_tokenizer_json(contents);
  if (starts_as_tiktoken(contents)) return compile_tiktoken(contents);
  throw Error(
      "this is not a vocabulary: give a tokenizer.json, or a .tiktoken file with base64 and a rank on each line");
}

}  // namespace perdix::tokens
