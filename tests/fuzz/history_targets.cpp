// What a log's folder can hold: a true log that has been damaged, and files of any contents whose checksums are right.
#include <cstring>
#include <fstream>
#include <map>

#include "fuzz/target.hpp"
#include "history/cursor.hpp"
#include "history/log_writer.hpp"
#include "history/summary.hpp"
#include "os/bytes.hpp"
#include "text/samples.hpp"

namespace perdix::fuzz {
namespace {

using history::ChunkHeader;
using history::FileKind;
using history::SegmentHeader;
using history::SegmentName;
using history::Store;
using history::u32;
using history::u64;

using Files = std::map<os::Path, std::string>;

constexpr u64 kProducer = 1;
constexpr std::string_view kNextFile = "\n~~";

SegmentName segment(u32 number) { return {scratch_folder() / "history", kProducer, number}; }

void install(const Files& files) {
  std::filesystem::remove_all(segment(0).folder());
  os::make_private_directory(segment(0).folder());
  for (const auto& [path, contents] : files) std::ofstream(path) << contents;
}

/// Reads every stream from `byte` on, and shows `visit` each event.
template <class Visit>
void read_all(const Store& store, u64 byte, Visit visit) {
  history::Cursor cursor(store);
  for (const auto& [key, stream] : store.names()) {
    require(store.names().contains(store.info(key).definition.name), "a stream is found by its name");
    cursor.add_from_byte(key, byte);
  }
  std::map<u32, int> endings;
  for (int count = 0; const auto event = cursor.next(); ++count) {
    require(count < 10'000, "a cursor comes to an end");
    require(!std::holds_alternative<streams::Ending>(event->what) || ++endings[event->key.stream] == 1,
            "a stream ends once");
    visit(*event);
  }
}

/// As another host sees the files, as a daemon does, and as the daemon after that does.
template <class Check>
void open_in_each_way(bool is_alive, Check check) {
  check(Store(segment(0).root, Store::ReadOnly{}));
  for (int start = 0; start < 2; ++start) check(Store(segment(0).root, [&](u64) { return is_alive; }));
}

/// Seals whatever starts like a chunk, unless its header's checksum is 0.
std::string with_sealed_chunks(std::string bytes, u32 number, u64 offset) {
  for (std::size_t at = 0; at + sizeof(ChunkHeader) <= bytes.size();) {
    auto header = os::load<ChunkHeader>(std::string_view(bytes).substr(at));
    if (header.magic != history::kChunkMagic || header.header_checksum == 0) {
      at += history::kChunkAlignment;
      continue;
    }
    seal(header, std::string_view(bytes).substr(at + sizeof header, header.size), {kProducer, number, offset + at});
    std::memcpy(&bytes[at], &header, sizeof header);
    at += header.stride();
  }
  return bytes;
}

/// A file from its contents without checksums. A compressed one is given as blocks' headers, each before plain chunks.
std::string sealed(FileKind kind, u32 number, std::string_view contents) {
  const auto summed = [&](u64 seed) {
    return std::string(os::bytes_of(history::checksum(contents, seed))).append(contents);
  };
  std::string file(os::bytes_of(segment(number).header()));
  switch (kind) {
    case FileKind::plain: return file + with_sealed_chunks(std::string(contents), number, file.size());
    case FileKind::index:
    case FileKind::partial_index: return summed(segment(number).header(history::kIndexVersion).checksum);
    case FileKind::marks: return summed(kProducer);
    case FileKind::summary:
    case FileKind::summary_copy: return file + summed(kProducer);
    default: break;
  }
  for (Input input(contents); contents.size() >= sizeof(history::BlockHeader); contents = Input(input).rest()) {
    const auto block = os::load<history::BlockHeader>(input.take(sizeof(history::BlockHeader)));
    const std::string chunks = with_sealed_chunks(std::string(input.take(block.size)), number, block.offset);
    file += pack_block(block, chunks, {kProducer, number, file.size()});
  }
  return file;
}

/// A byte for its kind, one for its segment and its contents, for each file.
void fuzz_history(std::string_view bytes) {
  Files files;
  for (Input input(bytes); !input.empty();) {
    const auto kind = static_cast<FileKind>(input.number() % (static_cast<int>(FileKind::marks) + 1));
    const u32 number = 1 + input.number() % 3;
    files[segment(number).path(kind)] = sealed(kind, number, input.take_until(kNextFile));
  }
  install(files);
  open_in_each_way(bytes.size() % 2 == 0, [&](const Store& store) {
    read_all(store, bytes.size() % 3 == 0 ? 20 : 0, [](const streams::Event& event) {
      const auto* gap = std::get_if<streams::Gap>(&event.what);
      require(gap == nullptr || !describe(*gap).empty(), "a gap can be told");
    });
  });
}

Strings history_seeds() {
  const auto file = [](FileKind kind, std::string_view contents) {
    return std::string{static_cast<char>(kind), '\0'}.append(contents).append(kNextFile);
  };
  Strings seeds;
  for (const char* sample : {"1", "1-jobs", "2"}) {
    const Store store(os::Path(PERDIX_SAMPLES) / sample, Store::ReadOnly{});
    for (const auto& [producer, log] : store.logs()) {
      const SegmentName name{store.root(), producer, 1};
      const std::string chunks = os::read_file(name.path()).substr(sizeof(SegmentHeader));
      if (chunks.size() > 3072) continue;
      const history::BlockHeader block{.offset = sizeof(SegmentHeader),
                                       .size = chunks.size(),
                                       .segment_size = sizeof(SegmentHeader) + chunks.size(),
                                       .streams = history::kAllStreams};
      const std::string plain = file(FileKind::plain, chunks);
      const std::string index = history::read_if_able(name.index_path());
      const std::string marks = history::read_if_able(name.path(FileKind::marks));
      seeds.push_back(plain + file(FileKind::marks, marks.substr(std::min(sizeof(u64), marks.size()))));
      seeds.push_back(plain + file(FileKind::index, index.substr(std::min(sizeof(u64), index.size()))));
      seeds.push_back(plain + file(FileKind::summary, encode_summary(log).substr(sizeof(SegmentHeader) + sizeof(u64))));
      seeds.push_back(file(FileKind::compressed, std::string(os::bytes_of(block)) + chunks));
    }
  }
  return seeds;
}

constexpr u32 kTrueStreams = 2;
constexpr u64 kTrueChunks = 9;

std::string true_frames(u32 stream, u64 chunk) {
  return test::repeat(std::string(16, static_cast<char>('a' + stream * kTrueChunks + chunk)), 4 + chunk);
}

/// Two streams over several segments, the first of them compressed. One stream ends.
Files true_log() {
  install({});
  {
    Store store(segment(0).root, [](u64) { return true; });
    history::LogWriter writer(store, kProducer);
    for (u32 stream = 1; stream <= kTrueStreams; ++stream) writer.open(stream, {"s" + std::to_string(stream)});
    for (u64 chunk = 0; chunk < kTrueChunks; ++chunk) {
      const std::array frames{true_frames(1, chunk), true_frames(2, chunk)};
      for (u32 i = 0; i < kTrueStreams; ++i) writer.add(i + 1, frames.at(i), {1, frames.at(i).size()}, chunk + 1);
      if (chunk + 1 == kTrueChunks) writer.end(1, {}, chunk + 1);
      writer.commit({{0, 128 * (chunk + 1)}});
      if (chunk == 2 || chunk == 5) writer.seal_segment();
    }
    history::Compression compression(segment(1));
    require(compression.write(false), "the first segment shrinks");
    store.keep_compressed(segment(1), compression.publish());
  }
  Files files;
  for (const auto& entry : std::filesystem::directory_iterator(segment(0).folder())) {
    files[entry.path()] = os::read_file(entry.path());
  }
  return files;
}

void damage(Files& files, Input& input) {
  const auto file = std::next(files.begin(), static_cast<int>(input.number() % files.size()));
  std::string& contents = file->second;
  const u64 how = input.number() % 5;
  const std::size_t at = input.number(2) % (contents.size() + 1);
  const std::size_t value = input.number();
  const std::size_t length = std::min(8 * value, contents.size() - at);
  if (how == 0) contents.replace(at, 1, 1, static_cast<char>(value));
  if (how == 1) contents.resize(at);
  if (how == 2) contents.replace(at, length, length, '\0');
  if (how == 3) contents.replace(at, length, contents.substr(std::min(value, contents.size()), length));
  if (how == 4) files.erase(file);
}

/// Five bytes for each harm.
void fuzz_damage(std::string_view bytes) {
  static const Files whole = true_log();
  Files files = whole;
  for (Input input(bytes); !input.empty() && !files.empty();) damage(files, input);
  install(files);
  open_in_each_way(bytes.size() % 2 == 0, [&](const Store& store) {
    std::map<u32, streams::Position> reached;
    u64 chunks = 0;
    read_all(store, 0, [&](const streams::Event& event) {
      const streams::Position before = std::exchange(reached[event.key.stream], event.next);
      require(event.at.chunk == before.chunk && event.at.before == before.before, "nothing is skipped or repeated");
      if (const auto* frames = std::get_if<streams::Frames>(&event.what)) {
        require_equal(frames->bytes, true_frames(event.key.stream, event.at.chunk), "what is read is what was written");
        ++chunks;
      } else if (const auto* gap = std::get_if<streams::Gap>(&event.what)) {
        require(gap->missing == event.next.before - event.at.before, "a gap is as large as what it stands for");
      }
    });
    require(files != whole || chunks == kTrueStreams * kTrueChunks, "a log that is whole is read whole");
  });
}

Strings damage_seeds() {
  Strings seeds;
  for (char file = 0; file < 6; ++file) seeds.push_back({file, static_cast<char>(file % 5), '\x70', '\1', '\x08'});
  return seeds;
}

}  // namespace

Targets history_targets() {
  Strings words = json_words();
  words.insert(words.end(), {"PDXC", "PDXB", std::string(kNextFile), std::string(8, '\xff'), std::string(8, '\0')});
  return {{"history", fuzz_history, history_seeds, words, 4096, 200},
          {"damage", fuzz_damage, damage_seeds, {}, 40, 150}};
}

}  // namespace perdix::fuzz
