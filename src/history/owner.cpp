#include "history/owner.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <charconv>
#include <cstdio>

namespace perdix::history {
namespace {

constexpr const char* kOwnerFolder = "owner";

std::string token_name(const Token& token) { return token.owner + '.' + std::to_string(token.milliseconds); }

/// A folder takes the place of a missing or empty one, but not of one with a token.
bool place_first_token(const os::Path& history, const Token& token) {
  const os::Path draft = history / (std::string(kOwnerFolder) + '-' + token.owner);
  std::error_code ignored;
  std::filesystem::remove_all(draft, ignored);
  if (mkdir(draft.c_str(), S_IRWXU) != 0) os::fail("cannot claim", history.native());
  os::open_file(draft / token_name(token), O_WRONLY | O_CREAT);
  if (std::rename(draft.c_str(), (history / kOwnerFolder).c_str()) == 0) return true;
  const int error = errno;
  std::filesystem::remove_all(draft, ignored);
  if (error != ENOTEMPTY && error != EEXIST) throw os::SystemError("cannot claim " + history.native(), error);
  return false;
}

}  // namespace

std::optional<Token> read_token(const os::Path& history) {
  std::optional<Token> latest;  // Copying one history over another can leave two.
  for (const os::Path& file : os::names_in(history / kOwnerFolder)) {
    const std::string& name = file.native();
    const std::size_t dot = name.find('.');
    if (dot == std::string::npos) continue;
    Token token{name.substr(0, dot)};
    std::from_chars(name.data() + dot + 1, name.data() + name.size(), token.milliseconds);
    if (name == token_name(token) && (!latest || token.milliseconds > latest->milliseconds)) latest = token;
  }
  return latest;
}

bool replace_token(const os::Path& history, const std::optional<Token>& from, const Token& to) {
  if (!from) return place_first_token(history, to);
  const os::Path folder = history / kOwnerFolder;
  if (std::rename((folder / token_name(*from)).c_str(), (folder / token_name(to)).c_str()) == 0) return true;
  if (errno != ENOENT && errno != ESTALE) os::fail("cannot claim", history.native());
  return read_token(history) == to;  // NFS repeats a call whose answer got lost, and the second then fails.
}

std::optional<detail::u64> last_heard(const os::Path& history) {
  const std::optional<Token> token = read_token(history);
  if (!token || token->is_released()) return std::nullopt;
  return std::chrono::nanoseconds(std::chrono::milliseconds(token->milliseconds)).count();
}

}  // namespace perdix::history
