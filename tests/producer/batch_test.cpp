// Tokens from host threads, through the real daemon.
#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <perdix/perdix.hpp>

#include <atomic>
#include <csignal>
#include <thread>

#include "support/daemon_killer.hpp"
#include "support/sandbox.hpp"
#include "support/vocabulary.hpp"

namespace perdix::test {
namespace {

using testing::ThrowsMessage;

class Batch : public Sandbox {
 protected:
  static void emit(TokenBatch& batch, std::size_t row, std::string_view bytes) {
    for (const char byte : bytes) ASSERT_TRUE(batch.emit(row, static_cast<unsigned char>(byte)));
  }

  static auto refused_with(const char* cause) { return ThrowsMessage<Error>(testing::HasSubstr(cause)); }
};

TEST_F(Batch, EachStreamEndsAtItsOwnEndTokenAndShowsNoPadding) {
  Producer producer;
  TokenBatch batch(producer, byte_vocabulary(), 3);
  const std::vector<std::string> texts{"a", "héllo 🙂", "bc"};
  for (std::size_t row = 0; row < 3; ++row) {
    batch.assign(row, producer.open("row" + std::to_string(row)), {.end_tokens = {kEndToken}});
  }
  for (std::size_t step = 0; step < texts[1].size(); ++step) {
    for (std::size_t row = 0; row < 3; ++row) {
      const std::string& text = texts[row];
      const std::int64_t after_text = step == text.size() ? kEndToken : '#';
      batch.emit(row, step < text.size() ? static_cast<unsigned char>(text[step]) : after_text);
    }
  }
  for (std::size_t row = 0; row < 3; ++row) {
    EXPECT_EQ(raw("row" + std::to_string(row)), texts[row]);
    EXPECT_EQ(listing("row" + std::to_string(row)).at("state"), row == 1 ? "live" : "ended");
  }
  EXPECT_EQ(listing("row2").at("tokens"), "3");
  EXPECT_EQ(records("row2").at(1).at("token"), std::to_string('c'));
}

TEST_F(Batch, AStopStringEndsItsStreamAndWhatWasHeldForOneComesAtTheClose) {
  Producer producer;
  TokenBatch batch(producer, byte_vocabulary(), 2);
  batch.assign(0, producer.open("stopped"), {.stop = {"</end>"}});
  batch.assign(1, producer.open("unfinished"), {.stop = {"</end>"}});
  emit(batch, 0, "a </ending b</end> c");
  emit(batch, 1, "a </en");
  EXPECT_EQ(output_of({"cat", "-f", "stopped"}), "a </ending b");
  EXPECT_EQ(raw("unfinished"), "a ");
  batch.close();
  EXPECT_EQ(raw("unfinished"), "a </en");
  EXPECT_EQ(listing("unfinished").at("tokens"), "6");
}

TEST_F(Batch, ARowThatIsHandedOnEndsOneStreamAndBeginsAnother) {
  Producer producer;
  TokenBatch batch(producer, byte_vocabulary(), 1);
  EXPECT_FALSE(batch.emit(0, 'x'));
  for (const char* answer : {"one", "two"}) {
    Stream chat = producer.open("chat");
    const Writer early = chat.writer();
    chat.write("Say it: ", Level::info, Role::user);
    batch.assign(0, std::move(chat));
    EXPECT_FALSE(early.write("too late"));
    EXPECT_FALSE(batch.emit(0, -1));
    emit(batch, 0, answer);
  }
  batch.release(0);
  EXPECT_FALSE(batch.emit(0, 'x'));
  EXPECT_EQ(raw("chat"), "Say it: one");
  EXPECT_EQ(raw("chat-2"), "Say it: two");
  EXPECT_EQ(listing("chat-2").at("state"), "ended");
  EXPECT_EQ(listing("chat-2").at("tokens"), "3");
  EXPECT_EQ(records("chat-2").back().at("role"), "assistant");
}

TEST_F(Batch, PaddingDoesNotBringARemovedStreamBack) {
  Producer producer;
  const Stream other = producer.open("other");
  TokenBatch batch(producer, byte_vocabulary(), 1);
  batch.assign(0, producer.open("chat"), {.end_tokens = {kEndToken}});
  batch.emit(0, kEndToken);
  output_of({"rm", "chat"});
  batch.emit(0, '#');
  kill_daemon();
  batch.emit(0, '#');
  batch.close();
  ASSERT_TRUE(producer.flush());
  EXPECT_EQ(parse_json_lines(output_of({"ls", "-a", "--json"})).size(), 1);
}

TEST_F(Batch, ANewDaemonGoesOnInTheMiddleOfACharacterOrAStopString) {
  Producer producer;
  TokenBatch batch(producer, byte_vocabulary(), 1);
  batch.assign(0, producer.open("chat"), {.stop = {"</end>"}});
  for (const char* part : {"", "a\xf0\x9f", "\x99\x82 </e", "x </", "end> no more"}) {
    emit(batch, 0, part);
    ASSERT_TRUE(producer.flush());
    kill_daemon();
  }
  EXPECT_EQ(raw("chat"), "a🙂 </ex ");
  EXPECT_EQ(listing("chat").at("state"), "ended");
}

TEST_F(Batch, TokensAndFormatsCarryOnWhileDaemonsAreKilled) {
  Producer producer({.ring_bytes = 64 << 10, .patience = kDeadline});
  TokenBatch batch(producer, byte_vocabulary(), 1);
  batch.assign(0, producer.open("chat"), {.stop = {"</end>"}});
  const Stream log = producer.open("log");
  std::string text;
  std::string lines;
  std::atomic<int> rounds = 0;
  std::jthread writer([&, out = log.writer()](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++rounds) {
      const std::string part = "日本🙂</en" + std::to_string(rounds);
      emit(batch, 0, part);
      text += part;
      PERDIX_PRINTF(out, "round %d\n", rounds.load());
      lines += "round " + std::to_string(rounds) + "\n";
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
  });
  const auto await_progress = [&] { EXPECT_TRUE(producer.flush()); };
  EXPECT_NO_THROW(kill_daemons(instance_folder(), {.count = 25, .seed = 3, .await_progress = await_progress}));
  writer = {};
  ASSERT_TRUE(producer.close());
  EXPECT_TRUE(raw("chat") == text);
  EXPECT_TRUE(raw("log") == lines);
  EXPECT_EQ(listing("chat").at("tokens"), std::to_string(text.size()));
}

TEST_F(Batch, AKilledProducersHeldTextIsKept) {
  const pid_t child = fork();
  if (child == 0) {
    Producer producer;
    TokenBatch batch(producer, byte_vocabulary(), 1);
    batch.assign(0, producer.open("chat"), {.stop = {"</end>"}});
    emit(batch, 0, "so far </e");
    raise(SIGKILL);
  }
  ASSERT_EQ(waitpid(child, nullptr, 0), child);
  await_stream("chat");
  EXPECT_EQ(perdix({"cat", "-f", "chat"}).out, "so far </e");
  EXPECT_EQ(listing("chat").at("state"), "lost");
}

TEST_F(Batch, DroppedTokensAreAGapWhereTheyWereDropped) {
  Producer producer({.ring_bytes = 64 << 10, .overflow = Overflow::drop});
  TokenBatch batch(producer, byte_vocabulary(), 1);
  batch.assign(0, producer.open("chat"), {.end_tokens = {kEndToken}});
  ASSERT_TRUE(producer.flush());
  std::size_t kept = 0;
  {
    const Frozen frozen(daemon_pid());
    for (int i = 0; i < 1000; ++i) kept += batch.emit(0, 'a') ? 1 : 0;
  }
  ASSERT_LT(kept, 1000);
  ASSERT_TRUE(producer.flush());
  emit(batch, 0, "b");
  batch.emit(0, kEndToken);
  const std::vector<Fields> lines = records("chat");
  // The producer's thread may have published a part of the count early, which then is a gap of its own.
  std::size_t line = kept;
  std::size_t dropped = 0;
  for (; lines.at(line).contains("gap/records"); ++line) dropped += std::stoul(lines[line].at("gap/records"));
  EXPECT_EQ(dropped, 1000 - kept);
  EXPECT_EQ(lines.at(line).at("text"), "b");
}

TEST_F(Batch, WithNoDaemonItPrintsToStandardOutput) {
  set_variable("PERDIX_DAEMON", folder() / "missing");
  testing::internal::CaptureStdout();
  {
    Producer producer;
    TokenBatch batch(producer, byte_vocabulary(), 1);
    batch.assign(0, producer.open("first"), {.stop = {"!"}});
    emit(batch, 0, "🙂! padding");
    batch.assign(0, producer.open("second"), {.stop = {"</end>"}});
    emit(batch, 0, " </e");
  }
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "🙂 </e");
}

// NOLINTBEGIN(bugprone-use-after-move,clang-analyzer-cplusplus.Move): a refusal leaves the stream with its caller.
TEST_F(Batch, BadArgumentsAreRefusedAndLeaveTheStreamUsable) {
  Producer producer;
  Producer another;
  EXPECT_THAT([&] { TokenBatch(producer, byte_vocabulary(), 0); }, refused_with("from 1 to 20000 rows"));
  TokenBatch batch(producer, byte_vocabulary(), 2);
  Stream log = producer.open("log");
  EXPECT_THAT([&] { batch.assign(2, std::move(log)); }, refused_with("has no row 2"));
  EXPECT_THAT([&] { batch.assign(0, std::move(log), {.stop = {""}}); }, refused_with("empty"));
  EXPECT_THAT([&] { batch.assign(0, another.open("foreign")); }, refused_with("another producer's"));
  EXPECT_TRUE(log.write("still open"));
  log.close();
  EXPECT_THAT([&] { batch.assign(0, std::move(log)); }, refused_with("has closed"));
  batch.assign(0, producer.open("chat"));
  producer.close();
  EXPECT_FALSE(batch.emit(0, 'a'));
  EXPECT_FALSE(batch.emit(5, 'a'));
}
// NOLINTEND(bugprone-use-after-move,clang-analyzer-cplusplus.Move)

TEST_F(Batch, OneVocabularyTooManyIsRefusedAndTheProducerGoesOn) {
  Producer producer;
  const auto with_id = [](int id) { return Vocabulary::from_text("eA== " + std::to_string(id)); };
  for (int id = 0; id < 256; ++id) TokenBatch(producer, with_id(id), 1).close();
  EXPECT_THAT([&] { TokenBatch(producer, with_id(256), 1); }, refused_with("at most 256 different vocabularies"));
  TokenBatch batch(producer, with_id(255), 1);
  batch.assign(0, producer.open("chat"));
  EXPECT_TRUE(batch.emit(0, 255));
  EXPECT_TRUE(producer.close());
  EXPECT_EQ(raw("chat"), "x");
}

}  // namespace
}  // namespace perdix::test
