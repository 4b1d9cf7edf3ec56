// Bad producers of formats and tokens.
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "daemon/peers.hpp"
#include "ring/annex.hpp"
#include "ring/forged.hpp"
#include "support/daemon_killer.hpp"
#include "tokens/vocabularies.hpp"

namespace perdix::test {
namespace {

using detail::u32;
using detail::u64;
using records::FrameKind;
using ring::AnnexList;
using testing::HasSubstr;
using testing::IsSupersetOf;

std::string table_of_abc() { return tokens::compile(tokenizer_json(kFuse, {"a", "b", "c"})); }

/// Its annex has that vocabulary, and its stream 1, `forged`, has the text "good".
struct AnnexForger : Forger {
  explicit AnnexForger(u64 producer, u64 capacity = 1 << 20) : Forger(producer, capacity, true) {
    add_vocabulary(table_of_abc());
    commit(forged_opening(1, "forged"));
    commit(forged_frame(FrameKind::text, 1, "good"));
  }

  u32 add_vocabulary(std::string_view table) {
    EXPECT_TRUE(AnnexList::vocabularies(ring.pages().annex().map().bytes).put(next_place, table));
    return std::exchange(next_place, AnnexList::after(next_place, table));
  }
  void commit(std::string_view frame) { head = commit_frame(ring.pages().view(), head, frame); }
  void connect_and_await_storage() {
    connect();
    ASSERT_TRUE(eventually([this] { return ring.tail() == head; }));
  }

  u64 head = 0;
  u32 next_place = 0;
};

class FormatPeers : public Peers {
 protected:
  void expect_cut_off_after(const std::string& kept, AnnexForger& forger, const std::string& why) {
    SCOPED_TRACE(why);
    forger.connect();
    expect_cut_off(*forger.channel, why);
    const Outcome read = perdix({"cat", "forged"});
    EXPECT_EQ(read.out, kept);
    EXPECT_THAT(read.err, HasSubstr("forged: lost: perdixd cut its producer off"));
  }
};

TEST_F(FormatPeers, ABadFrameIsCutOffAndWhatCameBeforeIsKept) {
  const ForgedFormat good("i", "%d");
  ForgedFormat renamed = good;
  ++renamed.cell.id;
  ForgedFormat overrated = good;
  overrated.cell.text_bytes = u64{1} << 40;
  const std::string decoding = ring::encode(streams::Tokens{.decoding = {.end_tokens = {1}, .stop = {"stop"}}});
  const std::vector<std::pair<std::string, const char*>> cases{
      {renamed.define(), "id does not follow"},
      {ForgedFormat("l", "%n").define(), "not supported"},
      {ForgedFormat("i", "%s").define(), "does not fit its conversion"},
      {ForgedFormat("", std::string(4090, 'x')).define(), "definition is too long"},
      {with_flags(good.define(), detail::kUnfinished), "comes in pieces"},
      {forged_frame(FrameKind::definition, 1, good.definition), "does not go with its kind"},
      {forged_frame(FrameKind::formatted, 1, "values"), "does not go with its kind"},
      {overrated.print(1), "format is too long"},
      {among_lanes(forged_frame(FrameKind::arrays, 1, std::string(32, 'x')), 2), "too many records"},
      {forged_frame(FrameKind::token, 1, "text"), "only history has"},
      {forged_frame(FrameKind::tokens, 0, "short"), "wrong size"},
      {forged_tokens({{.stream = 0}}), "names no stream"},
      {forged_tokens({{.stream = 1, .vocabulary = ~0U}}), "vocabulary that is not there"},
      {forged_frame(FrameKind::decoding, 1, decoding.substr(0, 18)), "control frame is cut short"},
      {forged_frame(FrameKind::decoding, 1, decoding.substr(0, decoding.size() - 1)), "stop string is cut short"},
      {forged_decoding(1, {.decoding = {.stop = {"\xff"}}}), "not UTF-8"},
      {forged_decoding(1, {.decoding = {.end_tokens = std::vector<u32>(65)}}), "65 end tokens"}};
  u64 producer = 0;
  for (const auto& [frame, why] : cases) {
    AnnexForger forger(++producer);
    forger.commit(frame);
    expect_cut_off_after("good", forger, why);
  }
}

TEST_F(FormatPeers, ABadVocabularyIsCutOffAndWhatOtherStreamsHeldBackIsKept) {
  const std::string table = table_of_abc();
  const std::vector<std::pair<std::string, const char*>> cases{
      {table.substr(0, 8), "shorter than its header"},
      {table.substr(0, sizeof(tokens::TableHeader) + 4), "shorter than its slots"},
      {table.substr(0, table.size() - 1), "lies outside it"},
      {std::string(os::bytes_of(tokens::TableHeader{.version = 2})), "version that this perdixd cannot read"}};
  u64 producer = 0;
  for (const auto& [bytes, why] : cases) {
    AnnexForger forger(++producer);
    forger.commit(forged_decoding(1, {.decoding = {.stop = {"ab"}}}));
    forger.commit(forged_tokens({{1, 2}, {1, 0}, {2, 0, forger.add_vocabulary(bytes)}}));
    expect_cut_off_after("goodca", forger, why);
  }

  AnnexForger many(++producer);
  for (std::size_t i = 0; i <= ring::kMaxVocabularies; ++i) {
    many.commit(forged_decoding(1, {.vocabulary = many.add_vocabulary(table)}));
  }
  expect_cut_off_after("good", many, "too many vocabularies");
}

TEST_F(FormatPeers, AScribbledOrShortAnnexIsCutOff) {
  const std::string note = ForgedFormat("i", "%d").definition;
  u64 producer = 0;
  for (const auto& [second, why] : {std::pair(note, "a format twice"), {"scribble", "a format is malformed"}}) {
    AnnexForger forger(++producer);
    const ring::MappedAnnex annex = forger.ring.pages().annex().map();
    AnnexList notes = AnnexList::lasting_formats(annex.bytes);
    ASSERT_TRUE(notes.put(0, note) && notes.put(AnnexList::after(0, note), second));
    forger.connect();
    expect_cut_off(*forger.channel, why);
  }

  // A copy of the ring whose file ends where the annex would start, or just after. Formats need no annex.
  for (const off_t annex_bytes : {0, 5, 100}) {
    AnnexForger forger(++producer, 64 << 10);
    const ForgedFormat format("", ", formatted");
    for (const std::string& frame : {format.define(), format.print(1), forged_tokens({{1, 0}})}) forger.commit(frame);
    const std::string_view whole(forger.ring.pages().view().pages, forger.ring.pages().annex().ring_end);
    const os::Fd file(memfd_create("forged", MFD_CLOEXEC | MFD_ALLOW_SEALING));
    os::write_at(file, 0, std::string(whole) + std::string(annex_bytes, '\x7f'), "the file");
    ASSERT_EQ(fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK), 0);
    forger.greet();
    forger.offer(file);
    expect_cut_off(*forger.channel, "vocabulary that is not there");
    EXPECT_EQ(raw("forged"), "good, formatted");
  }
}

TEST_F(FormatPeers, RecordsThatDoNotFitTheirFormatsAreReadHarmlessly) {
  AnnexForger forger(1);
  const ForgedFormat format("is", " %d and %s!");
  forger.commit(format.define());
  forger.commit(format.print(1, "\7"));
  forger.commit(format.print(1, os::bytes_of(std::array<u32, 5>{7, 1'000'000, 0, 0, 0x20646e65})));
  forger.commit(forged_tokens({{1, 3}, {1, 1'000'000'000}, {1, 2}}));
  forger.commit(forged_frame(FrameKind::arrays, 1, "\xff\xff\xff\xff"));
  forger.connect_and_await_storage();
  EXPECT_EQ(raw("forged"), "good  7 and end cperdix: a record of arrays cannot be read: it is cut short\n");
}

TEST_F(FormatPeers, RecordsOfAnUnknownFormatAreOneCountedGap) {
  AnnexForger forger(1);
  for (int i = 0; i < 3; ++i) forger.commit(ForgedFormat("i", "%d\n").print(1, "1234"));
  forger.commit(forged_frame(FrameKind::text, 1, ", and more\n"));
  forger.connect_and_await_storage();
  const Outcome read = perdix({"cat", "--raw", "forged"});
  EXPECT_EQ(read.out, "good, and more\n");
  EXPECT_EQ(read.err, "perdix: forged: 3 records (21 bytes) dropped\n");
  EXPECT_THAT(daemon_log(), HasSubstr("producer 0000000000000001 uses a format that it has not defined"));
}

TEST_F(FormatPeers, AMillionFormatsAllArriveInBoundedMemory) {
  constexpr int kFormats = PERDIX_SANITIZED != 0 ? 100'000 : 1'000'000;
  constexpr int kFormatsInARing = 20'000;
  const ForgedFormat first("", "first\n");
  AnnexForger forger(1, 8 << 20);
  forger.commit(first.define());
  forger.connect_and_await_storage();
  std::string expected = "good";
  for (int number = 1; number <= kFormats; ++number) {
    const std::string text = std::to_string(number) + "\n";
    const ForgedFormat format("", text);
    forger.commit(format.define());
    forger.commit(format.print(1));
    expected += text;
    if (number % kFormatsInARing != 0) continue;
    ASSERT_EQ(listing("forged").at("dropped"), "0");  // That drains the ring.
  }
  forger.commit(first.print(1));
  EXPECT_TRUE(raw("forged") == expected + "first\n");
  if (PERDIX_SANITIZED != 0) return;
  const std::string fields = os::read_file("/proc/" + std::to_string(daemon_pid()) + "/status");
  EXPECT_LT(std::stol(fields.substr(fields.find("RssAnon:") + 8)), 64 << 10);
}

TEST_F(FormatPeers, AStreamThatItsTokensEndBeforeItsOpeningComesIsNamedAndStaysEnded) {
  AnnexForger forger(1);
  forger.commit(forged_decoding(1, {}));
  forger.commit(forged_tokens({{2, 0}, {2, 1}}));
  forger.commit(forged_opening(3, "ends a batch"));
  forger.commit(forged_tokens({{2, detail::kRowEnd}}));
  forger.commit(forged_opening(2, "late"));
  forger.commit(forged_decoding(2, {}));
  forger.commit(forged_frame(FrameKind::text, 2, "after the end"));
  forger.connect_and_await_storage();
  EXPECT_EQ(raw("late"), "ab");
  EXPECT_THAT(listing("late"), IsSupersetOf(Fields{{"state", "ended"}, {"tokens", "2"}}));
}

TEST_F(FormatPeers, APtyHoldsLittleOfAChunkWhoseTextIsHuge) {
  const ForgedFormat wide(std::string(256, 'i'), joined(Texts(256, "%4096d")));
  AnnexForger forger(1);
  forger.commit(wide.define());
  for (int mebibytes = 0; mebibytes < 200; ++mebibytes) forger.commit(wide.print(1, std::string(1024, '\0')));
  forger.connect_and_await_storage();
  const os::Fd pty = os::open_file(split_lines(output_of({"pty", "forged"})).at(0), O_RDONLY | O_NOCTTY);
  ASSERT_TRUE(os::wait_for(pty.get(), POLLIN, kDeadline));
  const std::string feeder = std::to_string(processes_of(instance_folder().parent_path(), "perdix").at(0));
  const std::string fields = os::read_file("/proc/" + feeder + "/status");
  EXPECT_LT(std::stol(fields.substr(fields.find("VmHWM:") + 6)), 128 << 10);
}

}  // namespace
}  // namespace perdix::test
