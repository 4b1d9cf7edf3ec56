#include <iconv.h>

#include <perdix/error.hpp>

#include <cstdint>

#include "tokens/formats.hpp"
#include "tokens/table.hpp"

namespace perdix::tokens {
namespace {

/// `bytes` start with a byte order mark, which the result lacks.
std::string from_utf16(std::string bytes) {
  std::string utf8(bytes.size() / 2 * 3, '\0');
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) == -1) throw Error("this system cannot read UTF-16: save it as UTF-8");
  char* from = bytes.data();
  char* to = utf8.data();
  std::size_t unread = bytes.size();
  std::size_t room = utf8.size();
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  if (unread != 0) throw Error("the vocabulary starts as UTF-16, but does not go on so");
  utf8.resize(utf8.size() - room);
  return utf8;
}

// A protocol buffer whose first field is a piece, which in turn starts with its text.
bool starts_as_sentencepiece(std::string_view bytes) {
  return bytes.size() > 4 && bytes[0] == '\n' && bytes[2] == '\n' && bytes[1] > bytes[3] && bytes[3] > 0 &&
         bytes.substr(4).find('\x15') == static_cast<std::size_t>(bytes[3]);
}

std::string compile_utf8(std::string_view contents) {
  if (starts_as_sentencepiece(contents)) {
    throw Error("this is a SentencePiece model: give the tokenizer.json that transformers' save_pretrained writes");
  }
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

}  // namespace

std::string compile(std::string_view contents) {
  if (contents.starts_with("\xFF\xFE") || contents.starts_with("\xFE\xFF")) {
    return compile_utf8(from_utf16(std::string(contents)));
  }
  if (contents.starts_with("\xEF\xBB\xBF")) contents.remove_prefix(3);
  return compile_utf8(contents);
}

}  // namespace perdix::tokens
