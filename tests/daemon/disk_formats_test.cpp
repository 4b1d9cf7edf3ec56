// Formats and tokens when history is refused, damaged, compressed or read from its middle.
#include <fcntl.h>

#include <perdix/perdix.hpp>

#include "daemon/disk_fixture.hpp"
#include "support/vocabulary.hpp"

namespace perdix::test {
namespace {

void print_steps(const Stream& stream, int from, int to) {
  for (int step = from; step < to; ++step) PERDIX_PRINTF(stream.writer(), "step %d\n", step);
}

void emit_bytes(TokenBatch& batch, std::string_view bytes) {
  for (const char byte : bytes) batch.emit(0, static_cast<unsigned char>(byte));
}

TEST_F(FaultyDisk, FormatsAndDecodersThatCameWhileItFailedGoOnAndTheLossIsCounted) {
  Producer producer;
  const Stream log = producer.open("log");
  Stream chat = producer.open("chat");
  TokenBatch batch(producer, byte_vocabulary(), 1);
  ASSERT_TRUE(producer.flush());
  fail("write", ENOSPC);
  print_steps(log, 0, 3);
  batch.assign(0, std::move(chat), {.stop = {"</end>"}});
  emit_bytes(batch, "lost\xe6\x97");
  EXPECT_FALSE(producer.flush());
  mend("write");
  print_steps(log, 3, 4);
  producer.flush();
  kill_daemon();
  print_steps(log, 4, 5);
  emit_bytes(batch, "\xa5</end> padding");
  producer.flush();

  const Outcome lines = perdix({"cat", "log"});
  EXPECT_EQ(lines.out, "step 3\nstep 4\n");
  EXPECT_EQ(lines.err, "perdix: log: 3 records (36 bytes) dropped\n");
  const Outcome text = perdix({"cat", "--raw", "chat"});
  EXPECT_EQ(text.out, "日");
  EXPECT_EQ(text.err, "perdix: chat: 6 records (4 bytes) dropped\n");
  EXPECT_EQ(listing("chat").at("state"), "ended");
}

TEST_F(FaultyDisk, ReadersThatStartLateFindTheirDefinitionsInACompressedSegment) {
  Producer producer;
  const Stream log = producer.open("log");
  print_steps(log, 0, 1);
  ASSERT_TRUE(producer.flush());
  EXPECT_EQ(output_of({"cat", "--cursor", "mine", "log"}), "step 0\n");
  print_steps(log, 1, 2000);
  ASSERT_TRUE(producer.close());
  ASSERT_TRUE(eventually([&] { return in_history(".log").empty() && !in_history(".packed").empty(); }));

  std::string rest;
  for (int step = 1; step < 2000; ++step) rest += "step " + std::to_string(step) + "\n";
  EXPECT_TRUE(output_of({"cat", "--cursor", "mine", "log"}) == rest);
  EXPECT_EQ(output_of({"tail", "-n", "1", "log"}), "step 1999\n");
}

TEST_F(FaultyDisk, ADamagedDefinitionCostsOnlyItsChunk) {
  Producer producer;
  const Stream log = producer.open("log");
  print_steps(log, 0, 1);
  ASSERT_TRUE(producer.flush());
  const os::Path segment = in_history(".log").at(0);
  os::write_at(os::open_file(segment, O_WRONLY), os::read_file(segment).find("step %d"), "?", segment);
  print_steps(log, 1, 3);
  ASSERT_TRUE(producer.close());
  // In a fresh segment, another host takes a hole for a page that is still on its way.
  std::filesystem::last_write_time(segment, std::filesystem::last_write_time(segment) - std::chrono::hours(1));

  for (const Outcome& read : {perdix({"cat", "log"}), perdix({"cat", "--host", "test-host", "log"})}) {
    EXPECT_EQ(read.out, "step 1\nstep 2\n");
    EXPECT_THAT(read.err, testing::EndsWith("1 record (12 bytes) damaged\n"));
  }
}

}  // namespace
}  // namespace perdix::test
