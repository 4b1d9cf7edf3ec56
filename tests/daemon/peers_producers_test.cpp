// Bad producers.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstring>
#include <random>

#include "daemon/peers.hpp"

namespace perdix::test {
namespace {

using detail::u32;
using detail::u64;
using records::FrameKind;
using testing::HasSubstr;

/// Starts as a ring of 4 KiB does.
os::Fd ring_file(u64 producer, off_t bytes, int seals, u64 capacity = 4096) {
  os::Fd file = os::Fd::checked(memfd_create("forged", MFD_CLOEXEC | MFD_ALLOW_SEALING), "cannot create a file");
  const detail::RingIdentity identity{detail::kRingMagic, detail::kRingVersion, 0, producer, capacity};
  os::write_at(file, 0, os::bytes_of(identity), "the file");
  if (ftruncate(file.get(), bytes) != 0 || fcntl(file.get(), F_ADD_SEALS, seals) != 0) os::fail("cannot seal a file");
  return file;
}

std::vector<streams::Info> every_stream(protocol::Channel channel) {
  channel.send(protocol::List{.every_run = true});
  std::vector<streams::Info> found;
  for (protocol::Message message; std::holds_alternative<streams::Info>(message = channel.receive(kDeadline));) {
    found.push_back(std::get<streams::Info>(message));
  }
  return found;
}

TEST_F(Peers, ARingThatIsNotWhatItShouldBeIsCutOff) {
  constexpr off_t kWhole = 12'288;
  const auto expect_refusal = [&](u64 producer, const os::Fd& file, const char* why) {
    Forger forger(producer);
    forger.greet();
    forger.offer(file);
    expect_cut_off(*forger.channel, why);
  };
  expect_refusal(1, ring_file(1, kWhole, 0), "not sealed against shrinking");
  expect_refusal(2, ring_file(2, 8, F_SEAL_SHRINK), "shorter than its header");
  expect_refusal(3, ring_file(3, 8192, F_SEAL_SHRINK), "shorter than its header says");
  expect_refusal(4, ring_file(4, off_t{1} << 41, F_SEAL_SHRINK, u64{1} << 40), "capacity");
  expect_refusal(5, ring_file(5, kWhole, F_SEAL_SHRINK, 5000), "capacity");
  expect_refusal(6, ring_file(6, kWhole, F_SEAL_SHRINK | F_SEAL_WRITE), "sealed against writing");
  expect_refusal(7, ring_file(99, kWhole, F_SEAL_SHRINK), "another producer");
  expect_refusal(8, os::make_pipe().reading, "not sealed");
  expect_refusal(9, os::open_file(folder(), O_RDONLY), "not sealed");
  expect_refusal(10, os::open_file("/dev/zero", O_RDWR), "not sealed");
  const os::Fd whole = ring_file(11, kWhole, F_SEAL_SHRINK);
  expect_refusal(11, os::open_file("/proc/self/fd/" + std::to_string(whole.get()), O_RDONLY), "cannot map a ring");
  const os::Fd huge_pages(memfd_create("forged", MFD_CLOEXEC | MFD_ALLOW_SEALING | MFD_HUGETLB));
  if (huge_pages && fcntl(huge_pages.get(), F_ADD_SEALS, F_SEAL_SHRINK) == 0) {
    expect_refusal(12, huge_pages, "huge pages");
  }
  EXPECT_THAT(daemon_log(), HasSubstr("cut off producer 0000000000000002"));
}

TEST_F(Peers, OneThatVanishesHasItsGpusFaultNamedHarmlessly) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", ""},
      {"GPU 1 failed: unspecified launch failure", "; GPU 1 failed: unspecified launch failure"},
      {"\x1b[2J\n\xff", R"(; \x1b[2J\x0a\xff)"},
      {std::string(200, 'x'), "; " + std::string(128, 'x')}};
  u64 producer = 0;
  for (const auto& [fault, addition] : cases) {
    Forger forger(++producer);
    const ring::Pages sound = ring::Pages::create(producer, 1, 4096);
    const ring::Pages failed = ring::Pages::create(producer, 2, 4096);
    os::write_at(failed.file(), offsetof(detail::RingHeader, fault), fault, "the ring");
    forger.greet();
    forger.channel->receive(kDeadline);
    for (const os::Fd* file : {&sound.file(), &failed.file(), &forger.ring.pages().file()}) forger.offer(*file);
    forger.open(1, "faulted");
    ASSERT_TRUE(eventually([&] { return forger.is_drained(); }));
    forger.channel.reset();
    ASSERT_TRUE(eventually([] { return listing("faulted").at("state") == "lost"; }));
    EXPECT_EQ(listing("faulted").at("reason"), "its producer vanished" + addition);
  }
}

TEST_F(Peers, WrongOrTooManyDescriptorsAreCutOff) {
  const os::Pipe pipe = os::make_pipe();
  protocol::Channel no_event = connect();
  no_event.send(protocol::Produce{1}, &pipe.reading);
  expect_cut_off(no_event, "not an eventfd");

  Forger many_rings(2);
  many_rings.greet();
  for (u32 i = 0; i <= ring::kMaxRings; ++i) many_rings.offer(many_rings.ring.pages().file());
  expect_cut_off(*many_rings.channel, "too many rings");

  protocol::Channel all_at_once = connect();
  std::array<int, 50> copies{};
  copies.fill(pipe.reading.get());
  const cmsghdr header{.cmsg_len = CMSG_LEN(sizeof copies), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  std::string ancillary = std::string(os::bytes_of(header)).append(os::bytes_of(copies));
  char byte = 0;
  iovec part{&byte, 1};
  const msghdr message{
      .msg_iov = &part, .msg_iovlen = 1, .msg_control = ancillary.data(), .msg_controllen = ancillary.size()};
  ASSERT_EQ(sendmsg(all_at_once.fd(), &message, 0), 1);
  expect_cut_off(all_at_once, "descriptors came");
}

TEST_F(Peers, OneThatTakesALiveProducersIdIsCutOffInItsPlace) {
  Forger impostor(every_stream(connect()).at(0).key.producer);
  {
    const Frozen daemon(daemon_pid());
    impostor.greet();
    impostor.offer(ring_file(impostor.id, 8, 0));
  }
  expect_cut_off(*impostor.channel, "connected already");
}

TEST_F(Peers, OneThatTakesAnEndedProducersIdAddsNothing) {
  output_of({"pipe", "s"}, "true");
  ASSERT_TRUE(eventually([&] { return status().at("producers") == "1"; }));
  Forger impostor(every_stream(connect()).at(1).key.producer);
  for (int i = 0; i < 100; ++i) impostor.write(1, "forged");
  impostor.connect();
  EXPECT_THAT(last_words(*impostor.channel), HasSubstr("already"));
  EXPECT_EQ(raw("s"), "true");
}

TEST_F(Peers, ABadControlFrameIsCutOffAndWhatCameBeforeIsKept) {
  struct Case {
    FrameKind kind;
    std::string payload;
    const char* why;
  };
  const std::string too_long(20'000, 'x');
  const std::vector<Case> cases{
      {FrameKind::open, ring::encode(ring::Opening{"again"}), "opened twice"},
      {FrameKind::open, ring::encode(ring::Opening{"a\x1b[2J"}), "control"},
      {FrameKind::open, "-0no end", "cut short"},
      {FrameKind::end, "", "cut short"},
      {FrameKind::end, too_long, "too long"},
      {FrameKind::checkpoint, ring::encode(streams::Checkpoint{.modes = too_long}), "too long"},
      {FrameKind::drops, std::string(os::bytes_of(ring::Drops{ring::kMaxRings, {1, 1}})), "cannot exist"},
      {FrameKind::barrier, "short", "wrong size"}};
  u64 producer = 0;
  for (const Case& each : cases) {
    Forger forger(++producer, 1 << 20);
    forger.open(1, "forged");
    forger.write(1, "good");
    forger.ring.write_control(each.kind, 1, each.payload);
    forger.connect();
    expect_cut_off(*forger.channel, each.why);
    const Outcome read = perdix({"cat", "forged"});
    EXPECT_EQ(read.out, "good");
    EXPECT_THAT(read.err, HasSubstr("forged: lost: perdixd cut its producer off"));
  }
}

TEST_F(Peers, EndlessStreamsAreCutOff) {
  Forger forger(1, 8 << 20);
  for (u32 stream = 1; stream <= 2 * ring::kMaxLiveStreams; ++stream) {
    // Most are only named, which spares the test the time of storing them.
    ASSERT_TRUE(stream % 50 == 0 ? forger.write(stream, "x")
                                 : forger.ring.write_control(FrameKind::drops, stream, os::bytes_of(ring::Drops{})));
  }
  forger.connect();
  expect_cut_off(*forger.channel, "too many live streams");
  EXPECT_EQ(status().at("live_streams"), "1");
}

TEST_F(Peers, AFrameFromTheFarFutureDatesNoOtherStream) {
  Forger forger(1);
  forger.write(1, "x");
  const u64 far = ~u64{1};
  std::memcpy(forger.ring.pages().view().at(offsetof(detail::FrameHeader, time)), &far, sizeof far);
  forger.connect();
  ASSERT_TRUE(eventually([&] { return forger.is_drained(); }));
  output_of({"pipe", "later"}, "text");
  for (const streams::Info& info : every_stream(connect())) {
    EXPECT_LE(std::max(info.definition.opened, info.updated), os::wall_time()) << info.title();
  }
}

/// Writes frames of every kind, and overwrites words of the ring among them.
class Scribbler {
 public:
  explicit Scribbler(u64 seed) : forger_(seed), random_(seed), region_(seed % 4) {
    forger_.open(1, "scribbled/" + std::to_string(seed));
  }

  Forger& forger() { return forger_; }

  void step() {
    const u64 start = forger_.ring.head();
    write_something();
    if (random_() % 8 != 0) return;
    const detail::RingView ring = forger_.ring.pages().view();
    const std::array places{ring.pages + random_() % sizeof(detail::RingHeader),
                            reinterpret_cast<char*>(&ring.commit_word(start + random_() % 4 * detail::kBlockBytes)),
                            ring.at(start + random_() % sizeof(detail::FrameHeader)),
                            ring.at(start + sizeof(detail::FrameHeader) + random_() % 64)};
    auto& word = *reinterpret_cast<u64*>(ring.pages + (places[region_] - ring.pages) / 8 * 8);
    const u64 old = detail::load_relaxed(word);
    const std::array<u64, 5> values{random_(), old ^ u64{1} << random_() % 64, old + detail::kBlockBytes, ~u64{1}, 0};
    detail::store_relaxed(word, values[random_() % values.size()]);
    os::raise_event(forger_.event.get());
  }

 private:
  void write_something() {
    const auto control = [this](FrameKind kind, u32 stream, std::string_view payload) {
      forger_.ring.write_control(kind, stream, payload);
    };
    switch (random_() % 16) {
      case 0: return forger_.open(++streams_, "scribbled/more");
      case 1: return control(FrameKind::end, streams_, ring::encode(streams::Ending{.reason = "done", .exit = 1}));
      case 2: return control(FrameKind::drops, 1, os::bytes_of(ring::Drops{random_() % 3, {random_(), random_()}}));
      case 3: return control(FrameKind::checkpoint, 1, ring::encode(streams::Checkpoint{1, 80, 24, "\x1b[m"}));
      default: forger_.write(1 + random_() % streams_, std::string(random_() % 50 == 0 ? 9000 : random_() % 200, 't'));
    }
  }

  Forger forger_;
  std::mt19937_64 random_;
  u64 region_;
  u32 streams_ = 1;
};

TEST_F(Peers, ScribblersHarmNobodyAndLeaveHistoryReadable) {
  for (u64 seed = 1; seed <= (PERDIX_SANITIZED ? 16 : 48); ++seed) {
    Scribbler scribbler(seed);
    // What is scribbled before the offer is sure to be seen. The rest races the drain.
    for (u64 step = 0; step < seed / 4 % 4 * 20; ++step) scribbler.step();
    try {
      scribbler.forger().connect();
      scribbler.forger().channel->receive(kDeadline);
    } catch (const protocol::Refused&) {
      continue;
    }
    for (int step = 0; step < 200; ++step) scribbler.step();
  }
  ASSERT_TRUE(eventually([&] { return status().at("producers") == "1"; }));
  expect_no_harm();
  EXPECT_THAT(daemon_log(), HasSubstr("cut off"));

  // An index keeps the times of a stream's last chunks, which are the latest only if nobody scribbles on them.
  const auto list = [] {
    std::vector<Fields> streams = parse_json_lines(output_of({"ls", "-a", "--json"}));
    for (Fields& stream : streams) stream.erase("updated");
    return streams;
  };
  const std::vector<Fields> listed = list();
  const std::string text = output_of({"cat", "--plain", "**"});
  output_of({"stop"});
  for (const auto& entry : std::filesystem::recursive_directory_iterator(instance_folder() / "history")) {
    if (entry.path().extension() == ".index") std::filesystem::resize_file(entry, 0);
  }
  EXPECT_EQ(list(), listed);
  EXPECT_EQ(output_of({"cat", "--plain", "**"}).size(), text.size());
}

TEST_F(Peers, CommitsFarAheadOfTheReaderCannotKeepItGoingRound) {
  // A ringful of padding, and then a frame that starts the second lap before any room has been released.
  Forger forger(1, 4096);
  const detail::RingView ring = forger.ring.pages().view();
  const auto commit_padding = [&](u64 position, u32 size) {
    const detail::FrameHeader header{.size = size, .stream = 1, .lanes = 1, .kind = FrameKind::padding};
    std::memcpy(ring.at(position), &header, sizeof header);
    ring.commit_word(position) = position + size;
  };
  for (u64 position = 0; position < 4096 - 128; position += 128) commit_padding(position, 128);
  commit_padding(4096 - 128, 256);
  forger.connect();
  expect_cut_off(*forger.channel, "room that has not been released");
}

}  // namespace
}  // namespace perdix::test
