#include "history/cap.hpp"

#include "history/files.hpp"
#include "history/retention.hpp"
#include "streams/json.hpp"

namespace perdix::history {
namespace {

constexpr u64 kGibibyte = u64{1} << 30;

struct StoredCap {
  u64 cap = 0;
  std::string setting;
};

std::optional<StoredCap> parse_cap(const std::string& text) try {
  const nlohmann::json fields = nlohmann::json::parse(text);
  StoredCap stored{fields.at("cap").get<u64>(), fields.at("setting").get<std::string>()};
  return stored.cap >= kSmallestCap ? std::optional(stored) : std::nullopt;
} catch (const nlohmann::json::exception&) {
  return std::nullopt;
}

u64 cap_that_keeps_all(const os::Path& root) {
  u64 bytes = 0;
  for (const u64 producer : list_logs(root)) {
    bytes += kDiskBlockBytes;
    for (const ListedFile& file : list_files(root, producer)) bytes += on_disk(file.bytes);
  }
  // A history at the default cap can be over it by a segment and a batch.
  return bytes <= kDefaultCap + 2 * kSegmentBytes ? kDefaultCap : detail::round_up(bytes, kGibibyte) + kGibibyte;
}

}  // namespace

os::Path cap_file(const os::Path& root) { return root.native() + ".cap"; }

ChosenCap choose_cap(const os::Path& root, const CapRequest& request) {
  const std::string before = read_if_able(cap_file(root));
  const std::optional<StoredCap> stored = parse_cap(before);
  const bool is_new_request = request.is_from_flag || !stored || request.setting != stored->setting;
  StoredCap chosen = stored.value_or(StoredCap{});
  if (request.cap && is_new_request) chosen.cap = *request.cap;
  if (chosen.cap == 0) chosen.cap = cap_that_keeps_all(root);
  if (request.setting) chosen.setting = *request.setting;

  const std::string text = streams::to_text(nlohmann::json{{"cap", chosen.cap}, {"setting", chosen.setting}}) + '\n';
  return {chosen.cap, text == before || overwrite(cap_file(root), text)};
}

}  // namespace perdix::history
