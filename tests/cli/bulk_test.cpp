// The quick ways to read much, each against the plain way.
#include <random>

#include "cli/kernel_frames.hpp"
#include "daemon/peers.hpp"
#include "output/transcript.hpp"
#include "records/render_pool.hpp"

namespace perdix::test {
namespace {

using detail::u32;

const Kernel kBulkKernel{1, {4096, 1, 1}, {256, 1, 1}};

/// The text, with a mark wherever its level or role changes.
struct Marked {
  std::string text;
  std::pair<Level, Role> last{};
  records::Decoder decoder{1 << 20};
  records::Decoder::Sink sink = [this](const records::Record& record) {
    if (const std::pair now(record.level, record.role); std::exchange(last, now) != now) {
      text += {'<', static_cast<char>('0' + static_cast<int>(now.first)),
               static_cast<char>('0' + static_cast<int>(now.second))};
    }
    text += record.text;
  };
};

/// Now and then it has a long record's piece, or uses a format that only an earlier chunk defines.
std::string random_chunk(std::mt19937& random, bool defines) {
  const std::array sites{CallSite{1}, CallSite{2, "%5x|"}};
  std::string frames = defines ? sites[0].definition_frame() + sites[1].definition_frame() : "";
  for (u32 count = random() % 30; count > 0; --count) {
    const u32 choice = random() % 200;
    if (choice < 4) {
      const std::array<detail::u8, 4> flags{detail::kUnfinished, detail::kResumed, detail::kResumed, 0};
      frames += kBulkKernel.write({}, 0, "piece " + std::to_string(count), flags.at(choice));
    } else if (choice < 60) {
      const auto level = static_cast<Level>(choice % 2);
      const auto role = static_cast<Role>(choice / 30);
      frames +=
          records::make_frame({.kind = records::FrameKind::text, .level = level, .role = role}, std::to_string(choice));
    } else {
      frames += kBulkKernel.print({}, choice % 8, sites.at(count % 2), random() | 1);
    }
  }
  return frames;
}

TEST(RenderPool, GivesWhatADecoderDoesWithAnyNumberOfThreads) {
  for (const std::size_t threads : {0, 1, 4}) {
    std::mt19937 random(threads);
    Marked plain;
    Marked pooled;
    records::RenderPool pool([&](const auto& chunk, auto& decoder) { chunk.pass_on(decoder, pooled.sink); }, threads);
    for (int chunk = 0; chunk < 300; ++chunk) {
      const std::string frames = random_chunk(random, chunk % 10 != 9);
      plain.decoder.feed(frames, plain.sink);
      pool.add(frames, pooled.decoder);
      if (random() % 40 == 0) pool.drain();
    }
    pool.drain();
    EXPECT_TRUE(pooled.text == plain.text) << threads << " threads";
  }
}

TEST(RenderPool, DeliversNothingAfterAFailureAndThrowsItOnce) {
  const std::string frames = kBulkKernel.write({}, 0, "text");
  int deliveries = 0;
  records::Decoder decoder;
  records::RenderPool pool(
      [&](const records::Rendering&, records::Decoder&) {
        if (++deliveries == 20) throw Error("no room");
      },
      4);
  const auto add_all = [&] {
    for (int chunk = 0; chunk < 100; ++chunk) pool.add(frames, decoder);
  };
  EXPECT_THROW(add_all(), Error);
  EXPECT_TRUE(pool.is_drained());
  pool.drain();
  EXPECT_EQ(deliveries, 20);
}

TEST(Rendering, GivesTheTextBeforeABadFrameAndThenFails) {
  const CallSite site{1};
  const std::string frames =
      site.definition_frame() + kBulkKernel.print({}, 0, site, 3) + kBulkKernel.print({}, 0, CallSite{2});
  records::Rendering rendering;
  rendering.make(frames);
  Marked marked;
  EXPECT_THROW(rendering.pass_on(marked.decoder, marked.sink), records::Corrupt);
  EXPECT_THAT(marked.text, testing::EndsWith("thread 0 is at 1\nthread 1 is at 1\n"));
}

TEST(Rendering, HoldsOnlySomeOfAChunkWhoseTextIsHuge) {
  const CallSite site{1, "%4000u"};
  std::string frames = site.definition_frame();
  for (int frame = 0; frame < 100; ++frame) frames += kBulkKernel.print({}, 0, site, ~0U);
  records::Rendering rendering;
  rendering.make(frames);
  records::Decoder decoder(1 << 20);
  std::size_t all = 0;
  std::size_t most = 0;
  rendering.pass_on(decoder, [&](const records::Record& record) {
    all += record.text.size();
    most = std::max(most, record.text.size());
  });
  EXPECT_EQ(all, 100 * 32 * 4000);
  EXPECT_LT(most, all / 2);
}

/// Long runs of ordinary lines, between lines that redraw others or are otherwise odd.
std::string random_log(std::mt19937& random, std::string_view line_end) {
  const std::array<std::string, 7> usual{"step 12 ", "loss", "\x1b[1;32m", "\x1b[0m", "\t", "µs 日本", "\r\n"};
  const std::array<std::string, 9> odd{"\rover", "\x1b[150Aup", "\x1b[300Afar",         "\xe9",      "e\u0301",
                                       "\x7f",   "\x1b[1",      std::string(8200, 'x'), "\x1b]0;a\n"};
  std::string log;
  for (int run = 0; run < 9; ++run) {
    for (u32 lines = random() % 2 == 0 ? 2500 : random() % 300; lines > 0; --lines) {
      for (u32 parts = random() % 4; parts > 0; --parts) log += usual.at(random() % usual.size());
      log += line_end;
    }
    log += "before" + odd.at(run);
  }
  return log;
}

TEST(Transcript, InBatchesIsTheSameHoweverTheBytesAreCut) {
  std::mt19937 random(1);
  for (const std::size_t longest_record : {20, 300, 3000, 30'000, 1'000'000}) {
    const bool is_job = longest_record == 300 || longest_record == 30'000;
    const streams::Checkpoint terminal{.columns = is_job ? 20 : 0, .rows = 9};
    const std::string log = random_log(random, is_job ? "\r\n" : "\n");
    std::string expected;
    std::string transcript;
    const auto into = [](std::string& text) {
      return [&text](const output::Transcript::Settled& line) {
        text.append(line.text).append(line.continues() ? "" : "\n");
      };
    };
    output::Transcript exact(into(expected));
    exact.checkpoint(terminal);
    exact.feed({log});
    exact.finish();

    output::Transcript bulk(into(transcript), output::Transcript::Lines::batched);
    bulk.checkpoint(terminal);
    for (std::string_view rest = log; !rest.empty();) {
      const std::string_view record = rest.substr(0, random() % longest_record);
      bulk.feed({record});
      rest.remove_prefix(record.size());
    }
    bulk.finish();
    EXPECT_TRUE(transcript == expected) << "records of up to " << longest_record << " bytes";
  }
}

/// A stream of whole warps' frames, which go through a GPU's ring to the real daemon.
class BulkRead : public Sandbox {
 protected:
  void SetUp() override {
    forger_.emplace(78);
    forger_->connect();
    forger_->offer(device_.file());
    forger_->open(1, "step");
    await_stream("step");
    append(site_.definition_frame());
  }

  /// Returns the text. The frames are committed together, so their chunks are full.
  std::string launch(u32 warps) {
    std::string text;
    for (u32 warp = 0; warp < warps; ++warp) {
      append(kBulkKernel.print({warp / 8}, warp % 8, site_, ~0U));
      for (u32 lane = 0; lane < 32; ++lane) text += "thread " + std::to_string((warp % 8 * 32) + lane) + " is at 7\n";
      if (warp % 100 != 0) continue;
      append(kBulkKernel.write({warp / 8}, 0, "warp " + std::to_string(warp) + "\n"));
      text += "warp " + std::to_string(warp) + "\n";
    }
    for (; starts_.size() > 1; starts_.pop_back()) {
      detail::store_release_shared(device_.view().commit_word(starts_.end()[-2]), starts_.back());
    }
    starts_ = {head_};
    return text;
  }

 private:
  void append(const std::string& frame) {
    frame.copy(device_.view().at(head_), frame.size());
    starts_.push_back(head_ += detail::round_up(frame.size(), detail::kBlockBytes));
  }

  std::optional<Forger> forger_;
  CallSite site_{7};
  ring::Pages device_ = ring::Pages::create(78, 1, 4 << 20);  // It never wraps.
  detail::u64 head_ = 0;
  std::vector<detail::u64> starts_{0};  // Of the frames that are not committed yet, and their end.
};

TEST_F(BulkRead, AKernelsLinesComeInOrderByEveryWay) {
  const std::string text = launch(4000);
  EXPECT_TRUE(output_of({"cat", "step"}) == text);
  EXPECT_TRUE(output_of({"cat", "--plain", "step"}) == text);
  EXPECT_TRUE(output_of({"cat", "--cursor", "reader", "step"}) == text);
  EXPECT_EQ(output_of({"grep", "warp 3900", "step"}), "step:" + std::to_string((3901 * 32) + 40) + ":warp 3900\n");
}

TEST_F(BulkRead, AnOutputThatFailsEndsTheReadAsUsual) {
  launch(4000);
  const auto in_shell = [](const std::string& script) {
    return Process({"/bin/sh", "-c", script, program("perdix")}).finish();
  };
  const Outcome full = in_shell(R"("$0" cat step >/dev/full)");
  EXPECT_EQ(full.status, 1);
  EXPECT_EQ(full.err, "perdix: cannot write to standard output: No space left on device\n");
  EXPECT_EQ(in_shell(R"(("$0" cat step; echo $? >&2) | head -n 1)").err, "141\n");
}

TEST_F(BulkRead, AFollowerShowsEachLaunchWithoutWaitingForMore) {
  Process follower(command({"cat", "-f", "step"}));
  std::string text;
  for (const u32 warps : {101, 1001, 2001}) {
    text += launch(warps);
    EXPECT_TRUE(follower.await("warp " + std::to_string(warps - 1) + "\n") == text);
  }
}

}  // namespace
}  // namespace perdix::test
