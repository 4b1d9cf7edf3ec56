#include <fcntl.h>

#include <perdix/error.hpp>
#include <perdix/tokens.hpp>

#include <array>
#include <system_error>
#include <utility>
#include <vector>

#include "os/files.hpp"
#include "tokens/table.hpp"

namespace perdix {
namespace {

// Several times the largest tokenizer.json. It keeps a model's weights, given by mistake, out of memory.
constexpr std::size_t kMaxVocabularyFileSize = std::size_t{256} << 20U;

os::Path vocabulary_in(const os::Path& folder) {
  std::error_code error;
  // Not followed: a link that leads nowhere is better reported than passed over.
  const auto holds = [&](const char* name) { return exists(std::filesystem::symlink_status(folder / name, error)); };
  if (holds("tokenizer.json")) return folder / "tokenizer.json";

  std::vector<os::Path> found;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    if (entry->path().extension() == ".tiktoken") found.push_back(entry->path());
  }
  if (error) throw os::SystemError("cannot list " + folder.native(), error.value());
  if (found.size() > 1) throw Error(folder.native() + " holds several .tiktoken files: give one of them");
  if (found.size() == 1) return found.front();

  // Llama 3 and Kimi give a tiktoken file these names. If it is SentencePiece's, the error says what to do.
  for (const char* name : {"tokenizer.model", "tiktoken.model", "spiece.model"}) {
    if (holds(name)) return folder / name;
  }
  throw Error(folder.native() +
              " holds no tokenizer.json and no .tiktoken file: transformers' save_pretrained writes one");
}

std::string read_vocabulary(const os::Path& path) {
  const os::Fd file = os::open_file(path, O_RDONLY);
  const auto check_size = [&](std::uint64_t size) {
    if (size <= kMaxVocabularyFileSize) return;
    throw Error(path.native() + " is larger than 256 MiB, so it is no vocabulary: give the model's tokenizer.json");
  };
  const std::uint64_t size = os::file_size(file);  // 0 for a pipe.
  check_size(size);
  std::string contents;
  contents.reserve(size);
  std::array<char, 16384> buffer{};
  for (;;) {
    const std::string_view piece = os::read_some(file.get(), buffer, path.native());
    if (piece.empty()) return contents;
    check_size(contents.size() + piece.size());
    contents += piece;
  }
}

}  // namespace

Vocabulary::Vocabulary(std::string table) : table_(std::make_shared<const std::string>(std::move(table))) {}

Vocabulary Vocabulary::from_file(const std::string& path) {
  std::error_code ignored;  // Opening it gives the reason.
  const os::Path file = std::filesystem::is_directory(path, ignored) ? vocabulary_in(path) : os::Path(path);
  const std::string contents = read_vocabulary(file);
  try {
    return from_text(contents);
  } catch (const Error& error) {
    throw Error("cannot use " + file.native() + ": " + error.what());
  }
}

Vocabulary Vocabulary::from_text(std::string_view contents) { return Vocabulary(tokens::compile(contents)); }

}  // namespace perdix
