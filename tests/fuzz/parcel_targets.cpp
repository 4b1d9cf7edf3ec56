// What a NATS server can hand the bridge, and the bridge the daemon.
#include "daemon/common/log.hpp"
#include "daemon/drain/importer.hpp"
#include "fuzz/target.hpp"
#include "history/cursor.hpp"
#include "parcels/parts.hpp"
#include "records/decoder.hpp"
#include "ring/forged.hpp"

namespace perdix::fuzz {
namespace {

constexpr std::string_view kBetweenMessages = "<|>";

/// Every stream's name, records, gaps and end.
std::string all_imported(history::Store& store) {
  std::string told;
  for (const auto& [key, stream] : store.names()) {
    told += stream->name() + ":";
    history::Cursor cursor(store);
    cursor.add(key, {});
    records::Decoder decoder(0);
    while (const auto event = cursor.next()) {
      told += std::to_string(event->next.chunk) + " ";
      if (const auto* frames = std::get_if<streams::Frames>(&event->what)) {
        decoder.feed(frames->bytes, [&](const records::Record& record) { told += record.text; });
      }
      if (const auto* gap = std::get_if<streams::Gap>(&event->what)) told += streams::describe(*gap);
      if (const auto* ending = std::get_if<streams::Ending>(&event->what)) told += streams::describe(*ending);
    }
  }
  return told;
}

void fuzz_parcel(std::string_view bytes) {
  [[maybe_unused]] static const bool kIsQuiet = (daemon::log::start(std::nullopt, "off"), true);
  const auto parcel = unless_refused([&] { return parcels::parse(bytes); });
  if (!parcel) return;
  const os::Path root = scratch_folder() / "imported";
  std::filesystem::remove_all(root);
  os::make_private_directory(root);
  const auto import = [&] {
    history::Store store(root, [](detail::u64) { return false; });
    daemon::Importer importer(store);
    importer.store(*parcel);
    importer.seal();
    return all_imported(store);
  };
  const std::string first = import();
  require_equal(import(), first, "a parcel that the next daemon is given again changes nothing");
}

Strings parcel_seeds() {
  const test::ForgedFormat format("i", "%u\n");
  const auto padded = [](std::string frame) { return frame.append(-frame.size() % 16, '\0'); };
  const std::string text = padded(test::forged_frame(records::FrameKind::text, 1, "text\n"));
  const std::string printed = padded(format.define()) + padded(format.print(1, "1234"));
  const std::vector<std::pair<streams::Position, decltype(streams::Event::what)>> steps{
      {{1, {1, 5}}, streams::Frames{text}},       {{2, {1, 5}}, streams::Gap{"dropped", {2, 9}}},
      {{7, {4, 50}}, streams::Gap{"expired"}},    {{8, {5, 57}}, streams::Frames{printed}},
      {{9, {5, 57}}, streams::Checkpoint{}},      {{10, {6, 60}}, streams::Gap{"damaged"}},
      {{11, {6, 60}}, streams::Ending{.exit = 3}}};
  Strings seeds;
  for (std::size_t left_out = 0; left_out <= steps.size(); ++left_out) {
    std::string& seed = seeds.emplace_back();
    parcels::encode(parcels::Preface{"host", {5, 1}, {.name = "log"}}, seed);
    parcels::encode(parcels::Preface{"host", {6, 1}, {.name = "log", .run = 2}}, seed);
    streams::Position at;
    for (std::size_t i = 0; i < steps.size(); ++i) {
      if (i != left_out) parcels::encode(streams::Event{{5, 1}, at, steps[i].first, 1, steps[i].second}, seed);
      at = steps[i].first;
    }
    parcels::parse(seed);
  }
  return seeds;
}

/// Each message comes after a byte for its subject, and one for the seconds since the last.
void fuzz_parts(std::string_view bytes) {
  parcels::Joiner joiner({});
  parcels::Mark mark;
  for (Input input(bytes); !input.empty();) {
    const std::string_view subject = input.take(1);
    mark = {mark.sequence + 1, mark.time + (input.number() * 2'000'000'000)};
    const std::string_view message = input.take_until(kBetweenMessages);
    const auto whole = unless_refused([&] { return joiner.take(subject, message, mark); }).value_or(std::nullopt);
    require(!whole || whole->bytes.size() == os::load<parcels::PartHeader>(message).size, "a parcel has its size");
    require(joiner.settled().sequence <= mark.sequence, "a cursor passes nothing that has not come");
  }
}

Strings part_seeds() {
  std::string parcel = std::string(sizeof(parcels::PartHeader), '\0') + "the parcel";
  Strings seeds;
  for (const std::size_t room : {3, 5, 10}) {
    std::string& seed = seeds.emplace_back();
    parcels::cut(parcel, {}, sizeof(parcels::PartHeader) + room,
                 [&](std::string_view part) { seed.append("a\1").append(part).append(kBetweenMessages); });
  }
  return seeds;
}

}  // namespace

Targets parcel_targets() {
  return {{"parcel", fuzz_parcel, parcel_seeds, json_words(), 4096, 400},
          {"parts", fuzz_parts, part_seeds, {std::string(kBetweenMessages)}, 1024, 5000}};
}

}  // namespace perdix::fuzz
