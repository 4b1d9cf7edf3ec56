#include <algorithm>

#include "history/fixture.hpp"
#include "os/bytes.hpp"

namespace perdix::history {
namespace {

constexpr u64 kStep = PERDIX_DAMAGE_STEP;

struct DamageCase {
  const char* name;
  bool is_compressed;
  bool has_caches;  // Indexes and the summary.
  bool is_finished;
  bool cuts;  // Otherwise it changes a byte.
};

void PrintTo(const DamageCase& value, std::ostream* out) { *out << value.name; }

/// A small log of two streams in two segments, and what must become of it.
class DamagedHistory : public History {
 protected:
  struct Record {
    Key key;
    std::string text;
    std::string file;
    // What it lies in: its chunk, or its block.
    u64 start = 0;
    u64 end = 0;
  };

  void write(bool finishes) {
    writer().open(1, {"first"});
    writer().open(2, {"second"});
    for (const auto& [key, text] : {std::pair(kFirst, "one"),
                                    {kSecond, "three"},
                                    {kFirst, "seventy"},
                                    {kSecond, "a"},
                                    {kFirst, "eleven"},
                                    {kSecond, "nineteen"}}) {
      add(key, records.emplace_back(Record{key, text}).text);
      if (records.size() == 2 || records.size() == 3) commit();
      if (records.size() == 3) writer().seal_segment();
      if (records.size() == 5) commit();
    }
    if (finishes) writer().finish({}, time);
    commit();
    writer().seal_segment();
    for (const u32 number : {1, 2}) locate(number);
  }

  void locate(u32 number) {
    SegmentReader reader(segment(number));
    batch_ends[number] = {sizeof(SegmentHeader)};
    for (u64 offset = sizeof(SegmentHeader); const auto chunk = reader.find(offset, reader.size());) {
      offset = chunk->offset + chunk->header.stride();
      if (chunk->header.kind == ChunkKind::progress) batch_ends[number].push_back(offset);
      const auto record = std::ranges::find(records, reader.payload(*chunk).value(), &Record::text);
      if (record != records.end()) *record = {record->key, record->text, segment(number).path(), chunk->offset, offset};
    }
  }

  /// With a block for each batch, since one of the usual size would hold the whole segment.
  void compress(u32 number) {
    const std::string plain = os::read_file(segment(number).path());
    std::string packed = plain.substr(0, sizeof(SegmentHeader));
    const std::vector<u64>& ends = batch_ends.at(number);
    for (std::size_t i = 1; i < ends.size(); ++i) {
      const u64 start = packed.size();
      packed += pack_block({.offset = ends[i - 1], .segment_size = plain.size(), .streams = kAllStreams},
                           std::string_view(plain).substr(ends[i - 1], ends[i] - ends[i - 1]), {1, number, start});
      for (Record& record : records) {
        if (record.file != segment(number).path() || record.start >= ends[i]) continue;
        record = {record.key, record.text, segment(number).path(FileKind::compressed), start, packed.size()};
      }
    }
    os::replace_file(segment(number).path(FileKind::compressed), packed);
    std::filesystem::remove(segment(number).path());
  }

  void remove_caches() {
    for (const u32 number : {1, 2}) std::filesystem::remove(segment(number).index_path());
    std::filesystem::remove(segment(0).path(FileKind::summary));
  }

  /// Puts these in place of the log's files, and does what a daemon does for a producer that has gone.
  void restart_with(const std::map<std::string, std::string>& all) {
    writers.clear();
    for (const ListedFile& file : list_files(folder.path(), 1))
      std::filesystem::remove(segment(file.number).path(file.kind));
    for (const auto& [path, contents] : all) ASSERT_TRUE(overwrite(folder.path() / path, contents));
    reopen();
    if (store->logs().at(1).finished) return;
    writer().finish({.lost = true}, time);
    commit();
  }

  /// Each record is given, or lies in the damage and is in a gap. `is_like_a_crash`: nothing can show the damage.
  void check(Key key, const std::string& file, u64 from, u64 to, bool is_exact, bool is_like_a_crash) {
    std::vector<Record> rest;
    std::ranges::copy_if(records, std::back_inserter(rest), [key](const Record& record) { return record.key == key; });
    const auto miss = [&] {
      const Record record = rest.at(0);
      rest.erase(rest.begin());
      EXPECT_TRUE(record.file == file && record.start < to && from < record.end) << record.text << " is missing";
      return record.text.size();
    };
    Cursor cursor(*store);
    cursor.add(key, {});
    bool has_doubt = false;
    std::vector<streams::Ending> endings;
    while (const auto event = cursor.next()) {
      EXPECT_THAT(endings, IsEmpty());
      if (const auto* frames = std::get_if<streams::Frames>(&event->what)) {
        EXPECT_EQ(frames->bytes, rest.at(0).text);
        rest.erase(rest.begin());
      } else if (const auto* gap = std::get_if<streams::Gap>(&event->what)) {
        u64 bytes = 0;
        for (u64 i = 0; i < gap->missing.records; ++i) bytes += miss();
        EXPECT_EQ(gap->missing.bytes, bytes);
        EXPECT_EQ(gap->reason, "damaged");
        has_doubt = has_doubt || !gap->is_counted;
      } else {
        endings.push_back(std::get<streams::Ending>(event->what));
      }
    }
    ASSERT_EQ(endings.size(), 1);
    EXPECT_TRUE(!is_exact || (rest.empty() && !has_doubt));
    EXPECT_TRUE(rest.empty() || has_doubt || (is_like_a_crash && endings[0].lost)) << "a silent loss";
    while (!rest.empty()) miss();
  }

  std::vector<Record> records;
  std::map<u32, std::vector<u64>> batch_ends;
};

// NOLINTNEXTLINE(misc-multiple-inheritance): it is how gtest adds a parameter to a fixture.
class DamagedSegment : public DamagedHistory, public testing::WithParamInterface<DamageCase> {};

TEST_P(DamagedSegment, CostsOnlyTheChunksThatItTouchesAndIsAGap) {
  const DamageCase& damage = GetParam();
  write(damage.is_finished);
  for (const u32 number : {1, 2}) {
    if (damage.is_compressed) compress(number);
  }
  if (!damage.has_caches) remove_caches();
  const std::map<std::string, std::string> intact = files();

  for (const u32 number : {1, 2}) {
    const os::Path path = segment(number).path(damage.is_compressed ? FileKind::compressed : FileKind::plain);
    const std::string name = path.lexically_relative(folder.path());
    const u64 size = intact.at(name).size();
    for (u64 at = 0; at < size && !HasFailure(); at += kStep) {
      SCOPED_TRACE(name + " at " + std::to_string(at));
      std::map<std::string, std::string> damaged = intact;
      if (damage.cuts) damaged[name].resize(at);
      if (!damage.cuts) damaged[name][at] = static_cast<char>(damaged[name][at] ^ (1 << at % 8));
      restart_with(damaged);
      const bool is_like_a_crash = damage.cuts && !damage.is_compressed && number == 2 && at != sizeof(SegmentHeader) &&
                                   std::ranges::count(batch_ends[2], at) != 0;
      for (const Key key : {kFirst, kSecond}) {
        check(key, path, at, damage.cuts ? size : at + 1, damage.has_caches, is_like_a_crash);
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(AtEveryByte, DamagedSegment,
                         testing::Values(DamageCase{"Cut", false, true, true, true},
                                         DamageCase{"Changed", false, true, true, false},
                                         DamageCase{"CutWithNoIndex", false, false, true, true},
                                         DamageCase{"ChangedWithNoIndex", false, false, true, false},
                                         DamageCase{"ChangedWithNoIndexOrEnd", false, false, false, false},
                                         DamageCase{"CompressedAndCut", true, true, true, true},
                                         DamageCase{"CompressedAndChanged", true, true, true, false},
                                         DamageCase{"CompressedAndCutWithNoIndex", true, false, true, true},
                                         DamageCase{"CompressedAndChangedWithNoIndex", true, false, true, false}),
                         testing::PrintToStringParamName());

TEST_F(DamagedHistory, AnyByteOfAnIndexASummaryOrTheMarksCostsNoRecord) {
  write(true);
  remove({kSecond});
  const std::map<std::string, std::string> intact = files();
  const std::string log = segment(0).folder().filename();
  for (const std::string& name : {log + "/summary", log + "/00000002.index", log + "/marks"}) {
    std::map<std::string, std::string> others = intact;
    if (name.ends_with("index")) others.erase(log + "/summary");  // Or the index would not be read.
    restart_with(others);
    for (std::size_t at = 0; at < 2 * intact.at(name).size() && !HasFailure(); at += kStep) {
      std::string damaged = intact.at(name);
      if (at % 2 == 0) damaged.resize(at / 2);
      if (at % 2 != 0) damaged[at / 2] = static_cast<char>(~damaged[at / 2]);
      ASSERT_TRUE(overwrite(folder.path() / name, damaged));
      reopen();
      EXPECT_THAT(read({kFirst}), ElementsAre("one", "seventy", "eleven", "ended")) << name << " at " << at / 2;
      EXPECT_EQ(names().size(), name.ends_with("marks") ? 2 : 1);
      EXPECT_FALSE(store->names().contains("second"));
    }
  }
}

TEST_F(DamagedHistory, ALogThatIsCutBeforeItsFirstNameIsAGapUnderAStandIn) {
  open(kFirst, "first");
  store_one(kFirst, "one");
  const std::string name = segment(1).path().lexically_relative(folder.path());
  const std::string intact = files().at(name);
  for (const std::size_t size : {std::size_t{0}, sizeof(SegmentHeader), sizeof(SegmentHeader) + sizeof(ChunkHeader)}) {
    restart_with({{name, intact.substr(0, size)}});
    reopen();
    EXPECT_TRUE(store->names().contains(stand_in_definition(kFirst, 0).name)) << size;
    EXPECT_THAT(read({kFirst}), ElementsAre("an unknown number of records damaged", testing::StartsWith("lost")));
  }
}

TEST_F(DamagedHistory, ALastSegmentThatIsDeletedIsAnExactGapWhileAnyCacheIsLeft) {
  write(true);
  std::filesystem::remove(segment(2).path());
  const std::map<std::string, std::string> rest = files();
  for (const os::Path& also : {segment(2).index_path(), segment(0).path(FileKind::summary)}) {
    std::map<std::string, std::string> fewer = rest;
    ASSERT_EQ(fewer.erase(also.lexically_relative(folder.path())), 1);
    restart_with(fewer);
    EXPECT_THAT(read({kFirst}), ElementsAre("one", "seventy", "1 record (6 bytes) damaged", "ended"));
    EXPECT_THAT(read(Store(folder.path(), Store::ReadOnly{}), {kSecond}),
                ElementsAre("three", "2 records (9 bytes) damaged", "ended"));
    EXPECT_EQ(store->counters().damage_met, 1);
  }
}

TEST_F(DamagedHistory, ATailThatStartsInTheDamageHearsOfIt) {
  write(true);
  std::filesystem::remove(segment(1).path());
  Cursor tail(*store);
  tail.add_from_byte(kFirst, 8);
  EXPECT_THAT(drain(tail), ElementsAre("2 records (10 bytes) damaged", "eleven", "ended"));
}

TEST_F(DamagedHistory, APayloadThatPassesItsChecksumButDoesNotParseIsDamage) {
  std::string file(os::bytes_of(segment(1).header()));
  const auto append = [&](ChunkHeader header, std::string_view payload) {
    seal(header, payload, {1, 1, file.size()});
    file.append(os::bytes_of(header)).append(payload).append(header.stride() - sizeof header - payload.size(), '\0');
  };
  append({.kind = ChunkKind::open, .stream = 1}, R"({"name":3})");
  append({.kind = ChunkKind::checkpoint, .stream = 1, .sequence = 0}, "[");
  // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): a file can hold any number.
  append({.kind = ChunkKind{99}, .stream = 5}, "from the future");
  append({.kind = ChunkKind::gap, .stream = 1, .sequence = 1}, "short");
  append({.kind = ChunkKind::frames, .stream = 1, .sequence = 2, .records = 1, .bytes = 4}, "kept");
  append({.kind = ChunkKind::end, .stream = 1, .sequence = 3, .before = {1, 4}}, "null");
  append({.kind = ChunkKind::finish}, "");
  append({.kind = ChunkKind::progress}, "odd");
  os::make_private_directory(segment(1).folder());
  os::replace_file(segment(1).path(), file);
  for (int pass = 0; pass < 2; ++pass) {
    reopen();
    EXPECT_THAT(read({kFirst}), ElementsAre(HasSubstr("damaged"), "an unknown number of records damaged", "kept",
                                            HasSubstr("damaged"), "lost: its end is damaged"));
    EXPECT_THAT(names(), ElementsAre("unnamed/0000000000000001/1"));
  }
}

}  // namespace
}  // namespace perdix::history
