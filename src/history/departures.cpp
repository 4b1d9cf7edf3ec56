#include "history/departures.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>
#include <tuple>

#include "streams/json.hpp"

namespace perdix::history {
namespace {

constexpr off_t kRoomAhead = off_t{256} << 10;
constexpr std::size_t kMaxTallies = 300;

/// Each starts with a line end, so that one which was cut short spoils no other.
std::string departure_lines(const std::vector<streams::Info>& streams) {
  std::string lines;
  for (const streams::Info& info : streams) {
    const streams::Definition& stream = info.definition;
    nlohmann::json line{{"key", info.key},
                        {"name", stream.name},
                        {"run", stream.run},
                        {"opened", stream.opened},
                        {"stored", info.stored}};
    if (stream.imported) line["imported"] = *stream.imported;
    if (info.superseded) line["superseded"] = true;
    lines += '\n' + streams::to_text(line);
  }
  return lines;
}

void add(Tally& total, const Tally& more) {
  total.streams += more.streams;
  total.stored = total.stored + more.stored;
}

bool is_group(std::string_view name) { return name.empty() || name.ends_with('/'); }

std::string group_of(std::string_view name) {
  const std::size_t slash = name.substr(0, name.size() - 1).rfind('/');
  return std::string(name.substr(0, slash == std::string_view::npos ? 0 : slash + 1));
}

/// Joins the largest groups first, or where none has two members, moves the deepest names up.
void shorten(std::map<std::string, Tally>& tallies) {
  while (tallies.size() > kMaxTallies) {
    std::map<std::string, std::size_t> members;
    for (const auto& [name, tally] : tallies) ++members[group_of(name)];
    // Only last the group of all names, of which a pattern can tell nothing.
    if (members.size() > 1) members.erase("");
    const std::size_t most =
        std::ranges::max_element(members, {}, [](const auto& each) { return each.second; })->second;
    for (const auto& [name, tally] : std::exchange(tallies, {})) {
      const auto group = members.find(group_of(name));
      add(tallies[group != members.end() && group->second * 2 > most ? group->first : name], tally);
    }
  }
}

void rewrite(const os::Path& root, Departures departures) {
  shorten(departures.tallies);
  std::string text = streams::to_text(nlohmann::json{{"forgotten", departures.forgotten}});
  for (const auto& [name, tally] : departures.tallies) {
    text +=
        '\n' + streams::to_text(nlohmann::json{{"group", name}, {"streams", tally.streams}, {"stored", tally.stored}});
  }
  os::replace_file(departures_of(root), text + departure_lines(departures.streams));
  make_room_for_departures(root);
}

bool is_tallied(const streams::Info& info) { return !info.superseded && !info.definition.name.empty(); }

void tally_all_but_the_last(Departures& departures) {
  std::vector<streams::Info>& streams = departures.streams;
  const auto first_kept = streams.end() - std::min<std::ptrdiff_t>(std::ssize(streams), kMaxDepartures);
  for (auto each = streams.begin(); each != first_kept; ++each) {
    departures.forgotten = std::max(departures.forgotten, each->definition.opened + 1);
    if (is_tallied(*each)) add(departures.tallies[each->definition.name], {1, each->stored});
  }
  streams.erase(streams.begin(), first_kept);
}

bool rewrite_with(const os::Path& root, const std::vector<streams::Info>& streams, detail::u64 forgotten) try {
  Departures kept = read_departures(root);
  kept.forgotten = std::max(kept.forgotten, forgotten);
  kept.streams.insert(kept.streams.end(), streams.begin(), streams.end());
  tally_all_but_the_last(kept);
  rewrite(root, std::move(kept));
  return true;
} catch (const os::SystemError&) {
  return false;  // A full disk still has the room that was set aside in the old file.
}

}  // namespace

os::Path departures_of(const os::Path& root) { return root.native() + ".departures"; }

Tally Departures::expired(const std::vector<streams::Pattern>& patterns) const {
  const auto matches = [&](const std::string& name) {
    return std::ranges::any_of(patterns, [&](const streams::Pattern& each) { return each.matches(name); });
  };
  Tally total;
  for (const streams::Info& info : streams) {
    if (is_tallied(info) && matches(info.definition.name)) add(total, {1, info.stored});
  }
  for (const auto& [name, tally] : tallies) {
    const auto is_glob_into_group = [&name](const streams::Pattern& each) {
      return !each.is(each.stem()) && (each.stem().starts_with(name) || name.starts_with(each.stem()));
    };
    // No name has a control character, so only a pattern that takes the whole group takes this.
    if (matches(is_group(name) ? name + '\n' : name)) {
      add(total, tally);
    } else if (is_group(name) && std::ranges::any_of(patterns, is_glob_into_group)) {
      add(total, tally);
      total.is_exact = false;
    }
  }
  return total;
}

Departures read_departures(const os::Path& root) {
  Departures departures;
  if (std::error_code unknown; !std::filesystem::exists(departures_of(root), unknown)) return departures;
  std::istringstream file(os::read_file(departures_of(root)));
  for (std::string text; std::getline(file, text);) {
    try {
      const nlohmann::json line = nlohmann::json::parse(text);
      departures.forgotten = std::max(departures.forgotten, line.value("forgotten", detail::u64{0}));
      if (line.contains("group")) {
        departures.tallies[line.at("group")] = {line.at("streams"), line.at("stored").get<detail::Count>()};
      }
      if (!line.contains("key")) continue;
      streams::Info info{.key = line.at("key").get<streams::Key>()};
      line.at("name").get_to(info.definition.name);
      line.at("run").get_to(info.definition.run);
      line.at("opened").get_to(info.definition.opened);
      line.at("stored").get_to(info.stored);
      if (line.contains("imported")) line.at("imported").get_to(info.definition.imported);
      info.superseded = line.contains("superseded");
      departures.streams.push_back(std::move(info));
    } catch (const nlohmann::json::exception&) {
      continue;
    }
  }
  tally_all_but_the_last(departures);
  return departures;
}

void make_room_for_departures(const os::Path& root) {
  const os::Fd file(open(departures_of(root).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  if (file)
    std::ignore = fallocate(file.get(), FALLOC_FL_KEEP_SIZE, static_cast<off_t>(os::file_size(file)), kRoomAhead);
}

void DepartureNotes::add(const std::vector<streams::Info>& streams, detail::u64 forgotten) {
  if (streams.empty()) return;
  appended_ += streams.size();
  if (appended_ > kMaxDepartures && rewrite_with(root_, streams, forgotten)) {
    appended_ = 0;
    return;
  }
  try {
    const os::Path path = departures_of(root_);
    const os::Fd file = os::open_file(path, O_WRONLY | O_CREAT);
    const std::string first = forgotten != 0 ? '\n' + streams::to_text(nlohmann::json{{"forgotten", forgotten}}) : "";
    os::write_at(file, os::file_size(file), first + departure_lines(streams), path);
    make_room_for_departures(root_);
  } catch (const os::SystemError&) {
    return;  // A cursor that has a place in such a stream still reports it, with no count.
  }
}

void erase_departed_names(const os::Path& root, const std::function<bool(const std::string&)>& is_erased) {
  unlink((departures_of(root).native() + ".new").c_str());  // A rewrite that was cut short has names too.
  Departures departures = read_departures(root);
  std::size_t erased = std::erase_if(departures.tallies, [&](const auto& each) { return is_erased(each.first); });
  for (streams::Info& info : departures.streams) {
    if (info.definition.name.empty() || !is_erased(info.definition.name)) continue;
    info.definition.name.clear();
    ++erased;
  }
  if (erased != 0) rewrite(root, std::move(departures));
}

}  // namespace perdix::history
