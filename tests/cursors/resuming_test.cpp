// Readers that are stopped at random, held against one reader without a cursor.
#include <gmock/gmock.h>

#include <csignal>
#include <perdix/perdix.hpp>
#include <random>

#include "support/sandbox.hpp"

namespace perdix::test {
namespace {

using Words = std::vector<std::string>;

const std::vector<Words> kForms{{"--raw", "g/a"},
                                {"g"},
                                {"--json", "g"},
                                {"--plain", "g/a"},
                                {"--plain", "g"},
                                {"--level", "warning", "g/a"},
                                {"--level", "warning", "--plain", "g"}};

/// Three streams of text with all that printers hold back, cut into plain and formatted records anywhere.
class Scribbler {
 public:
  Scribbler(unsigned seed, bool moves_up) : random_(seed) {
    if (moves_up) tokens_.insert(tokens_.end(), {"\x1b[2A", "\x1b[B", "\0337", "\x1b[9;1H", "\0338"});
  }

  void write(int records, std::size_t longest) {
    for (int i = 0; i < records; ++i) {
      const std::size_t which = random_() % streams_.size();
      const std::size_t size = 1 + (random_() % (random_() % 50 == 0 ? longest : 30));
      std::string& text = texts_.at(which);
      while (text.size() < size) text += tokens_[random_() % tokens_.size()];
      const Level level = random_() % 3 == 0 ? Level::info : Level::warning;
      const Role role = random_() % 40 == 0 ? Role::user : Role::none;
      if (i % 2 == 0) {
        streams_.at(which).write(text.substr(0, size), level, role);
      } else {
        PERDIX_PRINTF(streams_.at(which).writer().with(level).with(role), "%s", text.substr(0, size).c_str());
      }
      text.erase(0, size);
    }
  }

  void close() { producer_.close(); }

 private:
  std::mt19937 random_;
  Words tokens_{"\n",
                "\r\n",
                "\r",
                "loss ",
                "epoch 12 of 90 ",
                "é",
                "日本",
                "🙂",
                "\b",
                "\t",
                "\xe9",
                "\x1b[31m",
                "\x1b[K",
                "\x1b[0m",
                "\x1b[38;2;1;2;3m",
                "\x1b]0;title\a"};
  Producer producer_{{.ring_bytes = std::size_t{64} << 10}};  // A record of more than 8 KiB goes in pieces.
  std::array<Stream, 3> streams_{producer_.open("g/a"), producer_.open("g/b"), producer_.open("g/c")};
  std::array<std::string, 3> texts_;
};

class Resuming : public Sandbox {
 protected:
  static Words cat_with(const Words& form, const std::optional<std::string>& cursor) {
    Words arguments{"cat"};
    if (cursor) arguments.insert(arguments.end(), {"--cursor", *cursor});
    arguments.insert(arguments.end(), form.begin(), form.end());
    return arguments;
  }

  /// Takes at least one byte, and at most `size`, unless the output ends.
  static std::string take_output(const Process& process, std::size_t size) {
    std::string buffer(size, '\0');
    EXPECT_TRUE(os::wait_for(process.terminal(), POLLIN, kDeadline));
    return std::string(os::read_some(process.terminal(), buffer, "a reader's output"));
  }

  static void expect_same(const std::string& joined, const Words& form) {
    const std::string whole = output_of(cat_with(form, std::nullopt));
    const std::size_t at = std::ranges::mismatch(joined, whole).in1 - joined.begin();
    EXPECT_EQ(joined.substr(at, 80), whole.substr(at, 80))
        << "at byte " << at << " of " << testing::PrintToString(form);
  }
};

TEST_F(Resuming, ReadersThatRunToTheEndOfGrowingStreamsGiveWhatOneGives) {
  Scribbler scribbler(1, false);
  Words joined(kForms.size());
  for (int round = 0; round <= 10; ++round) {
    scribbler.write(round % 2 == 0 ? 40 : 4, 20'000);
    if (round == 5) kill_daemon();
    if (round == 10) scribbler.close();
    for (std::size_t i = 0; i < kForms.size(); ++i) joined[i] += output_of(cat_with(kForms[i], std::to_string(i)));
  }
  for (std::size_t i = 0; i < kForms.size(); ++i) {
    expect_same(joined[i], kForms[i]);
    EXPECT_EQ(output_of(cat_with(kForms[i], std::to_string(i))), "");
  }
}

TEST_F(Resuming, ReadersThatSignalsStopAtRandomGiveWhatOneGives) {
  Scribbler scribbler(2, true);
  scribbler.write(1200, 30'000);
  scribbler.close();
  std::mt19937 random(3);
  int stops = 0;
  for (std::size_t i = 0; i < kForms.size(); ++i) {
    std::string joined;
    for (bool has_more = true; has_more;) {
      Process reader(command(cat_with(kForms[i], std::to_string(i))));
      const std::string start = take_output(reader, 1 + (random() % 20'000));
      const int signal = std::array{SIGINT, SIGTERM, SIGHUP}.at(random() % 3);
      reader.signal(signal);
      const Outcome outcome = reader.finish();
      ASSERT_THAT(outcome.status, testing::AnyOf(0, 128 + signal)) << outcome.err;
      joined += start + outcome.out;
      has_more = !start.empty();
      stops += outcome.status != 0 ? 1 : 0;
    }
    expect_same(joined, kForms[i]);
  }
  EXPECT_GT(stops, 2);
}

TEST_F(Resuming, AReaderWhoseOutputIsBlockedStopsAndHandsOnWhatItCouldNotWrite) {
  const std::string text = random_bytes(std::size_t{1} << 20, 4);
  output_of({"pipe", "s"}, text);
  Process reader(command({"cat", "--cursor", "c", "s"}));
  std::string joined = take_output(reader, 10);
  reader.signal(SIGTERM);
  ASSERT_TRUE(os::wait_for(reader.terminal(), 0, kDeadline));  // It ends though nothing more is read.
  const Outcome outcome = reader.finish();
  EXPECT_EQ(outcome.status, 128 + SIGTERM);
  joined += outcome.out;
  EXPECT_LT(joined.size(), text.size());
  EXPECT_TRUE(joined + output_of({"cat", "--cursor", "c", "s"}) == text);
}

TEST_F(Resuming, ReadersThatAreKilledAtRandomMayRepeatButNeverSkip) {
  Producer producer;
  const Stream log = producer.open("log");
  std::mt19937 random(5);
  int written = 0;
  int reached = 0;  // Every line below it has been seen.
  int last_start = 0;
  for (int round = 0; round < 12; ++round) {
    Process reader(command({"cat", "-f", "--cursor", "c", "log"}));
    // Some go on for long enough to save, while their output is taken only in part.
    const auto until = std::chrono::steady_clock::now() + std::chrono::milliseconds(round % 6 == 2 ? 2200 : 0);
    std::string out;
    do {
      for (unsigned lines = 1 + (random() % 100); lines != 0; --lines) log.write(std::to_string(written++) + "\n");
      out += take_output(reader, 1 + (random() % 3000));
      os::wait_for(-1, 0, std::chrono::milliseconds(5));
    } while (std::chrono::steady_clock::now() < until);
    reader.signal(SIGKILL);
    if (round % 4 == 0) kill_daemon();
    // What is still in the pipe is lost with it.
    const Words lines = split_lines(out.substr(0, out.rfind('\n') + 1));
    if (lines.empty()) continue;
    last_start = std::stoi(lines.front());
    ASSERT_LE(last_start, reached) << round;
    ASSERT_EQ(std::stoi(lines.back()), last_start + std::ssize(lines) - 1) << round;
    reached = std::max(reached, std::stoi(lines.back()) + 1);
  }
  log.write("last\n");
  ASSERT_TRUE(producer.flush());  // It may not have found the last daemon yet.
  const Words rest = split_lines(output_of({"cat", "--cursor", "c", "log"}));
  EXPECT_GE(std::ssize(rest), written - reached + 1);
}

TEST_F(Resuming, ARecordWhosePiecesHaveNotAllComeIsHandedOnAndComesWhole) {
  Producer producer({.ring_bytes = std::size_t{64} << 10});
  const Stream log = producer.open("log");
  std::string texts;
  for (char letter = 'a'; letter < 'g'; ++letter) {
    log.write(std::string(100'000, '.') + letter);  // More than a ring, so it is cut between chunks.
    texts += letter;
  }
  producer.close();
  std::string joined;
  for (bool has_more = true; has_more;) {
    Process reader(command({"cat", "--json", "--cursor", "c", "log"}));
    const std::string start = take_output(reader, 1);
    reader.signal(SIGINT);
    joined += start + reader.finish().out;
    has_more = !start.empty();
  }
  expect_same(joined, {"--json", "log"});
  EXPECT_EQ(split_lines(joined).size(), texts.size());
}

}  // namespace
}  // namespace perdix::test
