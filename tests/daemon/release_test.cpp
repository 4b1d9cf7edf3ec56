// Programs link perdix statically, so a daemon has to serve those of every release. The bytes here are spelt out, so
// that no change to a header can change them.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/peers.hpp"

namespace perdix::test {
namespace {

using detail::u32;
using detail::u64;
using namespace std::string_literals;

/// A ring of version 1: 64 KiB, with no annex.
class FirstRing {
 public:
  FirstRing(u64 producer, u32 index) {
    EXPECT_EQ(ftruncate(file.get(), 4096 + 4096 + 65'536), 0);
    EXPECT_EQ(fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL), 0);
    put(0, "PRDXRING"s.append(os::bytes_of(std::array<u64, 3>{u64{index} << 32 | 1, producer, 65'536})));
  }

  /// `traits` are the kind, level, role and flags, and `rest` is all that follows the header.
  void add(u32 stream, const std::string& traits, const std::string& rest) {
    const std::array<u32, 3> start{static_cast<u32>(32 + rest.size()), stream, 1};
    put(8192 + head_, std::string(os::bytes_of(start)) + traits + std::string(16, '\0') + rest);
    put(4096 + head_ / 16, os::bytes_of(head_ + 128));
    head_ += 128;
  }

  bool is_released() const {
    std::array<char, sizeof(u64)> tail{};
    return os::load<u64>(os::read_at(file, 128, tail)) == head_;
  }

  os::Fd file{memfd_create("perdix-ring", MFD_CLOEXEC | MFD_ALLOW_SEALING)};

 private:
  void put(u64 offset, std::string_view bytes) const { os::write_at(file, offset, bytes, "the ring"); }

  u64 head_ = 0;
};

void send_first_message(const protocol::Channel& channel, char type, const std::string& payload, const os::Fd& file) {
  std::string bytes = std::string(os::bytes_of(static_cast<u32>(payload.size()))) + "\1\0"s + type + '\0' + payload;
  const cmsghdr rights{.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  std::string ancillary = std::string(os::bytes_of(rights)).append(os::bytes_of(file.get()));
  iovec part{bytes.data(), bytes.size()};
  const msghdr message{
      .msg_iov = &part, .msg_iovlen = 1, .msg_control = ancillary.data(), .msg_controllen = ancillary.size()};
  ASSERT_EQ(sendmsg(channel.fd(), &message, 0), bytes.size());
}

protocol::Channel connect_first_producer(u64 producer, std::initializer_list<const FirstRing*> rings) {
  protocol::Channel channel = protocol::connect_or_start(protocol::Instance::from_environment());
  const std::string greeting = R"({"pid":1,"producer":)" + std::to_string(producer) + R"(,"program":"old"})";
  send_first_message(channel, 2, greeting, os::make_event());
  EXPECT_EQ(channel.receive(kDeadline).index(), 1);
  for (const FirstRing* ring : rings) send_first_message(channel, 3, "", ring->file);
  return channel;
}

using FirstRelease = Sandbox;

TEST_F(FirstRelease, ItsProducersAreServed) {
  FirstRing host(77, 0);
  FirstRing gpu(77, 1);
  host.add(1, "\x80\0\0\0"s, "-0old\0rank\0"s + "3\0"s);
  host.add(1, "\1\3\2\0"s, "from the host\n");
  gpu.add(1, "\1\2\0\1"s, "\5\0\0\0\0\0\0\0\6\0\0\0\1\0\1\0from a kernel\n"s);
  host.add(0, "\x83\0\0\0"s, std::string(os::bytes_of(std::array<u64, 2>{1, 128})));
  host.add(1, "\x82\0\0\0"s, std::string(os::bytes_of(std::array<u64, 3>{1, 2, 30})));
  host.add(1, "\x81\0\0\0"s, "\xff\xff\xff\xffwhy");
  host.add(0, "\x84\0\0\0"s, "");

  const protocol::Channel channel = connect_first_producer(77, {&host, &gpu});
  ASSERT_TRUE(eventually([&] { return host.is_released() && gpu.is_released(); }));

  using testing::IsSupersetOf;
  const std::vector<Fields> read = records("old");
  EXPECT_THAT(read.at(0), IsSupersetOf(Fields{{"text", "from the host\n"}, {"level", "warning"}, {"role", "user"}}));
  EXPECT_THAT(read.at(1), IsSupersetOf(Fields{{"text", "from a kernel\n"}, {"block", "[5,0,0]"}}));
  EXPECT_THAT(read.at(2), IsSupersetOf(Fields{{"gap/records", "2"}, {"gap/bytes", "30"}}));
  EXPECT_THAT(listing("old"), IsSupersetOf(Fields{{"state", "ended"}, {"reason", "why"}, {"labels/rank", "3"}}));
}

TEST_F(FirstRelease, ALogThatItsDaemonLeftOpenGoesOn) {
  // The sample, as it was before its producer vanished: two frames are stored, and still in the ring too.
  constexpr u64 kProducer = 0x75015b4c10521036;
  const os::Path segment = "75015b4c10521036/00000001.log";
  const std::string stored = os::read_file(os::Path(PERDIX_SAMPLES) / "1" / segment, 464).substr(0, 464);
  const os::Path copy = instance_folder() / "history" / segment;
  os::make_private_directory(copy.parent_path());
  os::replace_file(copy, stored);
  const auto instance = protocol::Instance::from_environment();
  instance.prepare_runtime();
  const std::optional<os::Fd> life = os::try_lock(instance.producer_lock(kProducer));

  FirstRing host(kProducer, 0);
  host.add(1, "\x80\0\0\0"s, "-0job\0"s);
  host.add(1, "\1\2\0\0"s, "second run\n");
  host.add(1, "\1\2\0\0"s, "goes on\n");
  const protocol::Channel channel = connect_first_producer(kProducer, {&host});
  ASSERT_TRUE(eventually([&] { return host.is_released(); }));
  kill_daemon();

  const Outcome read = perdix({"cat", "job@2"});
  EXPECT_EQ(read.out, "second run\ngoes on\n");
  EXPECT_EQ(read.err, "");
  EXPECT_EQ(listing("job").at("state"), "live");
}

}  // namespace
}  // namespace perdix::test
