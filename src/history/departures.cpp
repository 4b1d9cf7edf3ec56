#include "history/departures.hpp"

#include <fcntl.h>

#include <algorithm>
#include <sstream>

#include "streams/json.hpp"

namespace perdix::history {
namespace {

// The file is then cut down to kMostDepartures, which take less even with the longest names.
constexpr detail::u64 kMostDepartureBytes = detail::u64{1} << 20;

os::Path departures_of(const os::Path& root) { return root.native() + ".departures"; }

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
    lines += '\n' + streams::to_text(line);
  }
  return lines;
}

}  // namespace

Departures read_departures(const os::Path& root) {
  Departures departures;
  if (std::error_code unknown; !std::filesystem::exists(departures_of(root), unknown)) return departures;
  std::istringstream file(os::read_file(departures_of(root)));
  for (std::string text; std::getline(file, text);) {
    try {
      const nlohmann::json line = nlohmann::json::parse(text);
      departures.forgotten = line.value("forgotten", departures.forgotten);
      if (!line.contains("key")) continue;
      streams::Info info{.key = line.at("key").get<streams::Key>()};
      line.at("name").get_to(info.definition.name);
      line.at("run").get_to(info.definition.run);
      line.at("opened").get_to(info.definition.opened);
      line.at("stored").get_to(info.stored);
      if (line.contains("imported")) line.at("imported").get_to(info.definition.imported);
      departures.streams.push_back(std::move(info));
    } catch (const nlohmann::json::exception&) {
      continue;
    }
  }
  std::vector<streams::Info>& streams = departures.streams;
  const auto first_kept = streams.end() - std::min<std::ptrdiff_t>(std::ssize(streams), kMostDepartures);
  for (auto each = streams.begin(); each != first_kept; ++each) {
    departures.forgotten = std::max(departures.forgotten, each->definition.opened + 1);
  }
  streams.erase(streams.begin(), first_kept);
  return departures;
}

void note_departures(const os::Path& root, const std::vector<streams::Info>& streams) {
  if (streams.empty()) return;
  try {
    const os::Path path = departures_of(root);
    const os::Fd file = os::open_file(path, O_WRONLY | O_CREAT);
    os::write_at(file, os::file_size(file), departure_lines(streams), path);
    if (os::file_size(file) <= kMostDepartureBytes) return;
    const Departures kept = read_departures(root);
    os::replace_file(path,
                     streams::to_text(nlohmann::json{{"forgotten", kept.forgotten}}) + departure_lines(kept.streams));
  } catch (const os::SystemError&) {
    return;  // A cursor that has a place in such a stream still reports it, with no count.
  }
}

}  // namespace perdix::history
