#include "daemon/drain/claim.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <thread>

#include "daemon/common/log.hpp"
#include "os/clock.hpp"
#include "os/digest.hpp"

namespace perdix::daemon {

using namespace std::chrono_literals;
using history::Token;

namespace {

// After this long with no beat, an owner that lives must beat before it writes again, whatever its clock says.
constexpr auto kShortestWatch = history::kBeatInterval + 2s;
constexpr auto kWatchInterval = 100ms;
constexpr auto kFormerBootAge = 24h;
// Others take the locks for a moment to look, and a daemon that was killed takes one to let go.
constexpr int kLockAttempts = 50;
constexpr auto kLockInterval = 10ms;
constexpr long kXfsMagic = 0x58465342;  // Older kernels' headers lack it.

std::string machine_id() {
  std::string id;
  std::getline(std::ifstream("/etc/machine-id"), id);
  return os::digest(id) + '-';
}

bool is_own_disk(const os::Path& folder) {
  constexpr std::array<long, 6> kKinds{EXT4_SUPER_MAGIC, kXfsMagic,   BTRFS_SUPER_MAGIC,
                                       F2FS_SUPER_MAGIC, TMPFS_MAGIC, OVERLAYFS_SUPER_MAGIC};
  struct statfs disk{};
  return statfs(folder.c_str(), &disk) == 0 && std::ranges::count(kKinds, disk.f_type) != 0;
}

std::chrono::nanoseconds since(detail::u64 time) {
  return std::chrono::nanoseconds(static_cast<std::int64_t>(os::wall_time() - time));
}

/// Nothing if one is held. The file's lock reaches other hosts where the disk lets it, and the folder's works on this
/// host where the disk has no locks.
std::optional<std::vector<os::Fd>> try_locks(const os::Path& history) {
  std::vector<os::Fd> locks;
  locks.push_back(os::open_file(history.native() + ".lock", O_RDWR | O_CREAT));
  locks.push_back(os::open_file(history, O_RDONLY | O_DIRECTORY));
  if (!std::ranges::all_of(locks, os::lock_if_able)) return std::nullopt;
  return locks;
}

/// Watches another host's token until it changes, or has not for long enough.
bool stays_silent(const os::Path& history, const Token& token) {
  const std::chrono::nanoseconds age = since(std::chrono::nanoseconds(1ms * token.milliseconds).count());
  const auto wait =
      std::clamp<std::chrono::nanoseconds>(history::kSilentAfter - age, kShortestWatch, history::kSilentAfter);
  for (const auto deadline = os::Clock::now() + wait; os::Clock::now() < deadline;) {
    std::this_thread::sleep_for(kWatchInterval);
    if (history::read_token(history) != token) return false;
  }
  return true;
}

}  // namespace

Claim::Claim(const protocol::Instance& instance)
    : instance_(instance),
      machine_(machine_id()),
      boot_(machine_ + os::digest(os::boot_id()) + '-'),
      identities_(instance.runtime().identities()) {
  const bool is_in_spare = instance.runtime().find(instance.socket_lock()) != instance.socket_lock();
  owner_ = boot_ + (is_in_spare ? identities_.back() : identities_.front());
  for (;;) {
    for (const unsigned number : namesakes_by_preference()) {
      if (!take(instance.folder_of_namesake(number) / "history")) continue;
      instance.become_namesake(number);
      is_on_own_disk_ = is_own_disk(history_);
      return;
    }
  }
}

Claim::~Claim() {
  try {
    if (releases_ && token_) history::replace_token(history_, token_, {owner_});
  } catch (const Error& error) {
    log::warn(error.what());
  }
}

bool Claim::is_locked(const os::Path& history) { return os::is_locked(history.native() + ".lock"); }

/// The socket's lock shows that no daemon with one of these identities is left.
bool Claim::is_own(const Token& token) const {
  return std::ranges::any_of(identities_, [&](const std::string& identity) { return token.owner.ends_with(identity); });
}

std::optional<int> Claim::rank_of(unsigned namesake) const {
  const std::optional<Token> token = history::read_token(instance_.folder_of_namesake(namesake) / "history");
  // Such as the first, once a daemon that had it through an earlier mount of the disk has gone.
  if (token && token->is_released() && token->owner.starts_with(boot_)) return 1;
  if (namesake < instance_.namesake()) return std::nullopt;
  if (token && is_own(*token)) return 0;  // It can have unfinished logs.
  return token && token->owner.starts_with(machine_) ? 2 : 3;
}

/// The last has no folder yet.
unsigned Claim::count_namesakes() const {
  std::error_code missing;
  unsigned count = instance_.namesake();
  while (std::filesystem::exists(instance_.folder_of_namesake(count), missing)) ++count;
  return count;
}

std::vector<unsigned> Claim::namesakes_by_preference() const {
  std::vector<std::pair<int, unsigned>> ranked;
  for (unsigned number = count_namesakes(); number > 0; --number) {
    if (const std::optional<int> rank = rank_of(number)) ranked.emplace_back(*rank, number);
  }
  std::ranges::sort(ranked);
  std::vector<unsigned> numbers(ranked.size());
  std::ranges::transform(ranked, numbers.begin(), [](const auto& each) { return each.second; });
  return numbers;
}

bool Claim::take(const os::Path& history) {
  os::make_private_directory(history.parent_path());
  os::make_private_directory(history);
  token_ = history::read_token(history);
  // With no lock held meanwhile, since the owner's next daemon may be on its way.
  if (token_ && !is_own(*token_) && !token_->is_released() &&
      (!try_locks(history) || !stays_silent(history, *token_))) {
    return false;
  }
  history_ = history;
  if (lock(history) && beat()) return true;
  locks_.clear();
  return false;
}

bool Claim::lock(const os::Path& history) {
  for (int attempt = 0; attempt < kLockAttempts; ++attempt, std::this_thread::sleep_for(kLockInterval)) {
    if (auto locks = try_locks(history)) {
      locks_ = std::move(*locks);
      return true;
    }
  }
  if (const std::optional<Token> token = history::read_token(history); token && !is_own(*token)) return false;
  throw Error("a perdixd with another socket is using " + history.native() +
              "; if it is of an earlier version, run 'perdixd --replace --detach'");
}

bool Claim::beat() try {
  beat_at_ = os::wall_time();
  was_refused_ = false;
  Token next{owner_, static_cast<detail::u64>(std::chrono::nanoseconds(beat_at_) / 1ms)};
  // Renaming a file to its own name proves nothing.
  if (next == token_) ++next.milliseconds;
  if (!history::replace_token(history_, token_, next)) {
    token_ = history::read_token(history_);
    if (token_ && !is_own(*token_)) return false;
    if (!history::replace_token(history_, token_, next)) return false;
  }
  token_ = next;
  return true;
} catch (const os::SystemError&) {
  was_refused_ = true;
  return true;  // A disk that is full must still be read and cleared.
}

void Claim::confirm() {
  if ((!was_refused_ && until_beat() > 0ns) || beat()) return;
  log::error("another host of this name has taken over " + history_.native() + ", so this daemon leaves it alone");
  try {
    instance_.become_namesake(instance_.namesake() + 1);  // The other has closed the logs of this host's producers.
  } catch (const Error& error) {
    log::warn(error.what());
  }
  std::_Exit(1);
}

std::chrono::nanoseconds Claim::until_beat() const {
  const std::chrono::nanoseconds age = since(beat_at_);
  return age < 0ns ? 0ns : std::max<std::chrono::nanoseconds>(history::kBeatInterval - age, 0ns);
}

void Claim::clear_former_boots() const {
  std::string owners;
  for (unsigned number = count_namesakes(); number > 0; --number) {
    owners += history::read_token(instance_.folder_of_namesake(number) / "history").value_or(Token{}).owner;
  }
  for (const os::Path& folder : instance_.runtime().siblings()) {
    struct stat status{};
    if (owners.find(folder.filename()) != std::string::npos || lstat(folder.c_str(), &status) != 0) continue;
    if (since(std::chrono::nanoseconds(1s * status.st_mtime).count()) < kFormerBootAge) continue;
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  }
}

}  // namespace perdix::daemon
