// A stream whose program fails does not end as a success.
#include <gmock/gmock.h>
#include <unistd.h>

#include <csignal>
#include <perdix/global.hpp>
#include <perdix/perdix.hpp>
#include <stdexcept>

#include "fake_gpu.hpp"
#include "producer/core.hpp"
#include "producer/idle.hpp"
#include "support/sandbox.hpp"
#include "support/vocabulary.hpp"

namespace perdix::test {
namespace {

class Failing : public Sandbox {
 protected:
  /// The reason, or "success", as `wait` and `ls` both have it.
  static std::string end_of(const std::string& name) {
    const int status = perdix({"wait", name}).status;
    const Fields stream = listing(name);
    EXPECT_EQ(status, stream.contains("reason") ? 1 : 0) << name;
    return stream.contains("reason") ? stream.at("reason") : "success";
  }

  static std::optional<int> status_of(const std::function<void()>& program) {
    std::fflush(nullptr);
    const pid_t child = fork();
    if (child != 0) return os::wait_for_exit(child);
    program();
    _exit(100);
  }
};

TEST_F(Failing, ARingThatCannotBeMadeIsTriedAndSaidOnceAndEachStreamsEndNamesTheCause) {
  using detail::ProducerCore;
  FakeGpu gpu;
  gpu.refusal = "it cannot be mapped";
  ProducerCore& core = ProducerCore::create({.ring_bytes = 64 << 10}, ProducerCore::Manner::library);
  const auto is_routed = [&](const char* name) {
    detail::WriterState writer = core.open({.name = name});
    return core.route(writer, gpu, ProducerCore::Handle::shared) != nullptr;
  };
  testing::internal::CaptureStderr();
  EXPECT_FALSE(is_routed("first"));
  EXPECT_FALSE(is_routed("second"));
  EXPECT_THAT(split_lines(testing::internal::GetCapturedStderr()),
              testing::ElementsAre(testing::HasSubstr(gpu.refusal)));
  EXPECT_EQ(gpu.rings_asked_for, 1);

  gpu.refusal.clear();
  gpu.make_context();
  EXPECT_TRUE(is_routed("elsewhere"));
  core.close();
  for (const char* name : {"first", "second"}) EXPECT_THAT(end_of(name), testing::HasSubstr("it cannot be mapped"));
  EXPECT_EQ(end_of("elsewhere"), "success");
}

TEST_F(Failing, CloseTakesAReasonAndTheFirstCloseCounts) {
  Producer producer;
  Stream good = producer.open("good");
  Stream bad = producer.open("bad");
  const Stream rest = producer.open("rest");
  TokenBatch batch(producer, byte_vocabulary(), 2);
  batch.assign(0, producer.open("finished"), {.end_tokens = {kEndToken}});
  batch.assign(1, producer.open("unfinished"));
  batch.emit(0, kEndToken);
  good.close();
  good.close("too late");
  bad.close("diverged");
  batch.close("out of memory");
  producer.close("preempted");

  EXPECT_EQ(end_of("good"), "success");
  EXPECT_EQ(end_of("bad"), "diverged");
  EXPECT_EQ(end_of("finished"), "success");
  EXPECT_EQ(end_of("unfinished"), "out of memory");
  EXPECT_EQ(end_of("rest"), "preempted");
  EXPECT_THAT(output_of({"ls", "bad"}), testing::ContainsRegex("bad +failed"));
  EXPECT_EQ(perdix({"cat", "bad"}).err, "perdix: bad: failed: diverged\n");
}

TEST_F(Failing, ALongReasonIsCutBetweenCharacters) {
  std::string reason;
  for (int i = 0; i < 5000; ++i) reason += "€";
  Producer producer;
  producer.open("log").close(reason);
  EXPECT_EQ(end_of("log"), reason.substr(0, 1023) + "...");
}

TEST_F(Failing, UnwindingFailsWhatItClosesButNotWhatBeginsAndEndsDuringIt) {
  class CleanUp {
   public:
    explicit CleanUp(Producer& producer) : producer_(producer) {}
    ~CleanUp() { producer_.open("clean-up").write("done\n"); }  // NOLINT(bugprone-exception-escape)

   private:
    Producer& producer_;
  };
  Producer lasting;
  std::optional<Stream> outlives_its_producer;
  const auto fail = [&] {
    const Stream log = lasting.open("stream");
    TokenBatch batch(lasting, byte_vocabulary(), 1);
    batch.assign(0, lasting.open("row"));
    Producer brief;
    outlives_its_producer = brief.open("producer");
    const GlobalStream global("global");
    const CleanUp clean_up(lasting);
    throw std::runtime_error("no");
  };
  EXPECT_THROW(fail(), std::runtime_error);
  lasting.open("afterwards").close();
  lasting.close();

  for (const char* name : {"stream", "row", "producer", "global"}) EXPECT_EQ(end_of(name), "closed by an exception");
  for (const char* name : {"clean-up", "afterwards"}) EXPECT_EQ(end_of(name), "success");
}

TEST_F(Failing, AFailingExitFailsLocalAndStaticStreams) {
  for (const int status : {0, 3}) {
    const auto program = [status] {
      static Producer producer;
      static const Stream lasting = producer.open("static");
      producer.open("earlier").close();
      Producer other;
      const Stream local = other.open("local");
      std::exit(status);
    };
    EXPECT_EQ(status_of(program), status);
    const std::string expected = status == 0 ? "success" : "its program exited with status 3";
    EXPECT_EQ(end_of("static"), expected);
    EXPECT_EQ(end_of("local"), expected);
    EXPECT_EQ(end_of("earlier"), "success");
  }
}

TEST_F(Failing, SigtermLosesABusyWorkerButNotAnIdleOne) {
  for (const bool is_idle : {false, true}) {
    const auto program = [is_idle] {
      Producer producer;
      const Stream log = producer.open("log");
      log.write("done\n");
      producer::set_idle(true);
      producer::set_idle(is_idle);
      kill(getpid(), SIGTERM);
      sleep(kDeadline.count());
    };
    EXPECT_EQ(status_of(program), 128 + SIGTERM);
    EXPECT_EQ(end_of("log"), is_idle ? "success" : "its producer vanished");
    EXPECT_EQ(raw("log"), "done\n");
  }
}

}  // namespace
}  // namespace perdix::test
