// The daemon is killed again and again, with every kind of producer and reader at work, and at its upkeep.
#include <gmock/gmock.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include <csignal>
#include <perdix/perdix.hpp>
#include <random>
#include <thread>

#include "daemon/crash_lines.hpp"
#include "support/daemon_killer.hpp"
#include "support/tmux.hpp"

namespace perdix::test {
namespace {

using testing::HasSubstr;

constexpr int kStormKills = PERDIX_SANITIZED ? 40 : 200;  // There a daemon takes ten times as long to start.
constexpr ProducerOptions kStormOptions{.ring_bytes = kCrashRing, .patience = std::chrono::seconds(100)};

/// Threads that work all through the storm. Each has a share for each kill, so a slow build is given no more to do.
class StormLoad {
 public:
  ~StormLoad() { finish(); }

  /// Calls `step` with 0, 1, 2…, at least once and up to `most` times.
  void add(int most, std::function<void(int)> step) {
    threads_.emplace_back([this, most, step = std::move(step), seed = threads_.size()] {
      std::minstd_rand random(seed + 1);
      try {
        for (int done = 0; done == 0 || !is_over_;) {
          if (done * kStormKills <= most * kills_) step(done++);
          std::this_thread::sleep_for(std::chrono::microseconds(random() % 4000));
        }
      } catch (const std::exception& error) {
        ADD_FAILURE() << error.what();
      }
    });
  }

  void count_kill() { ++kills_; }

  void finish() {
    is_over_ = true;
    threads_.clear();
  }

 private:
  std::atomic<int> kills_ = 0;
  std::atomic<bool> is_over_ = false;
  std::vector<std::jthread> threads_;
};

/// A command that prints to a file, so that it keeps up without being looked after.
class Follower {
 public:
  Follower(os::Path file, const std::vector<std::string>& command)
      : file_(std::move(file)), process_(redirected(command)) {}

  std::string output() const { return os::read_file(file_); }
  std::string errors() const { return os::read_file(file_.native() + ".err"); }
  int finish() { return process_.finish().status; }

  void expect_end(const std::string& expected) {
    EXPECT_EQ(finish(), 0) << file_ << errors();
    EXPECT_TRUE(output() == expected) << file_ << " has " << output().size() << " bytes of " << expected.size();
  }

 private:
  std::vector<std::string> redirected(std::vector<std::string> command) const {
    os::replace_file(file_, {});
    command.insert(command.begin(), {"sh", "-c", R"(exec "$@" >"$0" 2>"$0.err")", file_});
    return command;
  }

  os::Path file_;
  Process process_;
};

/// The threads' lines, which are mixed in `text`, by the digit that they start with.
std::vector<std::string> by_writer(std::string_view text, std::size_t writers) {
  std::vector<std::string> parts(writers);
  while (!text.empty()) {
    const std::size_t length = std::min(text.find('\n'), text.size() - 1) + 1;
    parts.at(text.front() - '0') += text.substr(0, length);
    text.remove_prefix(length);
  }
  return parts;
}

/// One kind of load. It is set up before the storm, and checks itself after it.
using Check = std::function<void()>;

class Storm : public TmuxSandbox {
 protected:
  void weather(std::uint64_t seed) {
    // The checks own what the threads use, so the threads end first.
    std::vector<Check> checks;
    StormLoad load;
    for (const auto part : {&Storm::dropping_threads, &Storm::terminal_job, &Storm::job_on_pipes, &Storm::pipeline,
                            &Storm::threads, &Storm::short_streams, &Storm::short_producers, &Storm::commands}) {
      checks.push_back((this->*part)(load));
    }
    Producer pacer(kStormOptions);
    const Stream pace = pacer.open("pace");
    const auto await_progress = [&] {
      const int command = command_in_flight_;
      EXPECT_TRUE(pace.write(".") && pacer.flush());
      EXPECT_TRUE(eventually([&] { return command == 0 || command != command_in_flight_; }));
    };
    const int while_starting =
        kill_daemons(instance_folder(), {kStormKills, seed, await_progress, [&] { load.count_kill(); }});
    load.finish();
    RecordProperty("killed_while_starting", while_starting);

    for (const Check& check : checks) check();
    EXPECT_TRUE(pacer.close());
    EXPECT_EQ(raw("pace"), std::string(kStormKills / 10, '.'));
    for (const Fields& stream : parse_json_lines(output_of({"ls", "-a", "--json"}))) {
      EXPECT_EQ(stream.at("state"), "ended") << stream.at("name");
      EXPECT_FALSE(stream.contains("reason")) << stream.at("name");
      EXPECT_EQ(stream.at("dropped") != "0", stream.at("name") == "dropping") << stream.at("name");
    }
  }

 private:
  std::shared_ptr<Follower> follow(const std::vector<std::string>& arguments) {
    return std::make_shared<Follower>(folder() / (arguments.front() + "-" + arguments.back()), command(arguments));
  }

  static void expect_stream(const std::string& name, const std::string& expected) {
    const Outcome read = perdix({"cat", "--raw", name});
    EXPECT_TRUE(read.out == expected) << name << " has " << read.out.size() << " bytes of " << expected.size();
    EXPECT_EQ(read.err, "");
  }

  Check terminal_job(StormLoad& load) {
    const os::Path fifo = folder() / "fifo";
    EXPECT_EQ(mkfifo(fifo.c_str(), 0600), 0);
    output_of({"run", "-d", "-n", "terminal", "--", "sh", "-c", R"(cat "$0"; exit 3)", fifo});
    const auto input = std::make_shared<os::Fd>(os::open_file(fifo, O_WRONLY));
    const auto lines = std::make_shared<std::vector<std::string>>();
    start_pane("view", 120, 45, command({"attach", "-r", "terminal"}));
    load.add(8 * kStormKills, [=](int number) {
      os::write_all(input->get(), lines->emplace_back("line " + std::to_string(number) + ".") + "\n", "the job");
    });
    return [=, this, cat = follow({"cat", "-f", "--raw", "terminal"}), wait = follow({"wait", "terminal"})] {
      std::vector<std::string> rows = split_lines(screen_with("view", lines->back()));
      std::erase_if(rows, [](const std::string& row) { return !row.starts_with("line "); });
      EXPECT_THAT(rows, testing::ElementsAreArray(lines->end() - std::min<long>(39, std::ssize(*lines)), lines->end()));

      input->reset();
      std::string written;
      for (const std::string& line : *lines) written += line + "\r\n";
      EXPECT_EQ(wait->finish(), 3) << wait->errors();
      cat->expect_end(written);
      expect_stream("terminal", written);
      screen_with("view", "terminal ended with status 3");
    };
  }

  static std::shared_ptr<std::string> feed(StormLoad& load, const std::shared_ptr<Process>& process, int most) {
    auto written = std::make_shared<std::string>();
    load.add(most, [=](int number) {
      *written += line_of(0, number);
      process->send(line_of(0, number));
    });
    return written;
  }

  Check job_on_pipes(StormLoad& load) {
    const auto job = std::make_shared<Process>(command({"run", "-n", "wrapped", "--", "sh", "-c", "cat; exit 4"}));
    await_stream("wrapped");
    // Less than its ring holds, since a wrapper's patience is not for the test to set.
    const auto written = feed(load, job, 2 * kStormKills);
    return [=, cat = follow({"cat", "-f", "wrapped"}), wait = follow({"wait", "wrapped"})] {
      const Outcome outcome = job->finish();
      EXPECT_EQ(outcome.status, 4);
      EXPECT_EQ(outcome.err, "");
      EXPECT_TRUE(outcome.out == *written);
      EXPECT_EQ(wait->finish(), 4) << wait->errors();
      cat->expect_end(*written);
      expect_stream("wrapped", *written);
    };
  }

  Check pipeline(StormLoad& load) {
    const auto pipe = std::make_shared<Process>(command({"pipe", "piped"}));
    pipe->send("old\nlast\n");
    EXPECT_TRUE(eventually([] { return perdix({"cat", "piped"}).out == "old\nlast\n"; }));
    const auto tail = follow({"tail", "-f", "-n", "1", "piped"});
    EXPECT_TRUE(eventually([&] { return tail->output() == "last\n"; }));
    return [=, written = feed(load, pipe, 6 * kStormKills)] {
      const Outcome outcome = pipe->finish();
      EXPECT_EQ(outcome.status, 0) << outcome.err;
      tail->expect_end("last\n" + *written);
      expect_stream("piped", "old\nlast\n" + *written);
    };
  }

  struct Writers {
    Writers(const ProducerOptions& options, const std::string& name, std::size_t count)
        : producer(options), stream(producer.open(name)), accepted(count) {
      await_stream(name);
    }

    void write(int writer, const std::string& line) {
      if (stream.write(line)) {
        accepted[writer] += line;
      } else {
        ++dropped_records;
        dropped_bytes += line.size();
      }
    }

    Producer producer;
    Stream stream;
    std::vector<std::string> accepted;
    std::atomic<std::size_t> dropped_records = 0;
    std::atomic<std::size_t> dropped_bytes = 0;
  };

  Check threads(StormLoad& load) {
    const auto writers = std::make_shared<Writers>(kStormOptions, "threads", 3);
    for (int writer = 0; writer < 3; ++writer) {
      load.add(6 * kStormKills, [=](int number) { writers->write(writer, line_of(writer, number)); });
    }
    return [=, cat = follow({"cat", "-f", "--raw", "threads"})] {
      EXPECT_TRUE(writers->producer.close());
      const std::string stored = raw("threads");
      EXPECT_EQ(writers->dropped_records, 0);
      EXPECT_TRUE(by_writer(stored, 3) == writers->accepted);
      cat->expect_end(stored);
    };
  }

  Check dropping_threads(StormLoad& load) {
    ProducerOptions options = kStormOptions;
    options.overflow = Overflow::drop;
    const auto writers = std::make_shared<Writers>(options, "dropping", 2);
    const auto burst = [=](int writer, int number) {
      for (int i = 0; i < 4; ++i) {
        writers->write(writer, std::to_string(writer * 1'000'000 + 4 * number + i + 10'000'000).substr(1) +
                                   std::string(2000, '.') + "\n");
      }
    };
    {
      const Frozen daemon(daemon_pid());
      while (writers->dropped_records == 0) burst(0, 0);
    }
    for (int writer = 0; writer < 2; ++writer) {
      load.add(2 * kStormKills, [=](int number) { burst(writer, number + 1); });
    }
    return [=, cat = follow({"cat", "-f", "--raw", "dropping"})] {
      EXPECT_TRUE(writers->producer.close());
      const Outcome read = perdix({"cat", "--raw", "dropping"});
      EXPECT_TRUE(by_writer(read.out, 2) == writers->accepted);
      std::size_t records = 0;
      std::size_t bytes = 0;
      for (const std::string& gap : split_lines(read.err)) {  // "perdix: dropping: 2 records (4016 bytes) dropped"
        records += std::stoul(gap.substr(gap.rfind(':') + 1));
        bytes += std::stoul(gap.substr(gap.find('(') + 1));
      }
      EXPECT_EQ(records, writers->dropped_records);
      EXPECT_EQ(bytes, writers->dropped_bytes);
      EXPECT_EQ(listing("dropping").at("dropped"), std::to_string(records));
      cat->expect_end(read.out);
      EXPECT_EQ(cat->errors(), read.err);
    };
  }

  Check short_streams(StormLoad& load) {
    const auto writers = std::make_shared<Writers>(kStormOptions, "short/keeper", 0);
    const auto written = std::make_shared<std::vector<std::string>>();
    load.add(kStormKills / 2, [=](int number) {
      writers->producer.open("short/" + std::to_string(number)).write(written->emplace_back(std::to_string(number)));
    });
    return [=, cat = follow({"cat", "-f", "--json", "short"})] {
      EXPECT_TRUE(writers->producer.close());
      cat->expect_end(output_of({"cat", "--json", "short"}));
      std::vector<std::string> found;
      for (const Fields& record : records("short")) {
        EXPECT_EQ(record.at("stream"), "short/" + found.emplace_back(record.at("text")));
      }
      EXPECT_EQ(found, *written);
    };
  }

  Check short_producers(StormLoad& load) {
    const auto written = std::make_shared<std::string>();
    const auto cat = follow({"cat", "-F", "--raw", "runs"});
    const auto run = [=](int number) {
      Producer producer(kStormOptions);
      producer.open("runs").write(line_of(0, number));
      *written += line_of(0, number);
      EXPECT_TRUE(producer.close());
    };
    run(0);
    EXPECT_TRUE(eventually([&] { return cat->output() == *written; }));
    load.add(kStormKills / 4, run);
    return [=] {
      eventually([&] { return cat->output().size() >= written->size(); });
      EXPECT_TRUE(cat->output() == *written) << cat->errors();
      EXPECT_EQ(listing("runs").at("run"), std::to_string(split_lines(*written).size()));
    };
  }

  /// It has ten daemons at most to get its answer from, of which the last waits for it.
  Outcome in_flight(int status, const std::vector<std::string>& arguments, std::string_view input = {}) {
    command_in_flight_ = ++commands_;
    Outcome outcome = perdix(arguments, input);
    command_in_flight_ = 0;
    EXPECT_EQ(outcome.status, status) << arguments.front() << ": " << outcome.err;
    return outcome;
  }

  Check commands(StormLoad& load) {
    load.add(kStormKills / 10, [this](int number) {
      const std::string job = "job" + std::to_string(number);
      const char* script = "stty -echo; echo ready; read x; echo got $x.; exec cat";
      in_flight(0, {"run", "-d", "-n", job, "--", "sh", "-c", script});
      in_flight(0, {"wait", job, "--for", "ready"});
      in_flight(0, {"send", job, "word\n"});
      in_flight(0, {"wait", job, "--for", "word[.]"});
      in_flight(0, {"kill", job});
      in_flight(128 + SIGTERM, {"wait", job});
      EXPECT_EQ(in_flight(0, {"cat", "--plain", job}).out, "ready\ngot word.\n");
      EXPECT_THAT(in_flight(0, {"ls", job}).out, HasSubstr("got word."));
      in_flight(0, {"rm", job});
      EXPECT_THAT(in_flight(1, {"ls", job}).err, HasSubstr("no stream matches"));
      in_flight(0, {"pipe", "note"}, "a\nb\n" + job);
      EXPECT_EQ(in_flight(0, {"tail", "--raw", "-n", "2", "note"}).out, "b\n" + job);
    });
    return [] {};
  }

  int commands_ = 0;
  std::atomic<int> command_in_flight_ = 0;
};

TEST_F(Storm, TwoHundredKillsOfTheDaemonLoseAndRepeatNothing) { weather(testing::GTEST_FLAG(random_seed) + 1); }

/// Records of one size, so that a count of them says which are missing.
std::string numbered_record(int number) {
  std::string record = std::to_string(number);
  record.resize(999, static_cast<char>('a' + number % 26));
  return record + "\n";
}

/// Expects each of the first `count` records once and in order, or else in a gap. Returns how many are in gaps.
std::size_t expect_records_or_gaps(const std::string& out, const std::string& errors, int count) {
  int next = 0;
  const std::vector<std::string> lines = split_lines(out);
  for (const std::string& line : lines) {
    if (std::stoi(line) < next || line + "\n" != numbered_record(std::stoi(line))) throw Error("wrong: " + line);
    next = std::stoi(line) + 1;
  }
  std::size_t expired = 0;
  for (const std::string& gap : split_lines(errors)) {
    EXPECT_THAT(gap, testing::EndsWith("bytes) expired"));
    expired += std::stoul(gap.substr(gap.rfind(':') + 1));
  }
  EXPECT_EQ(next, count);
  EXPECT_EQ(lines.size() + expired, count);
  return expired;
}

TEST_F(Storm, KillsWhileSegmentsAreSealedAndExpireLeaveExactGaps) {
  set_variable("PERDIX_RETAIN", "1m");  // Segments of 64 KiB.
  Producer producer(kStormOptions);
  const Stream flood = producer.open("flood");
  int written = 0;
  const auto write = [&](int /*step*/) {
    for (int i = 0; i < 150; ++i) ASSERT_TRUE(flood.write(numbered_record(written++)));
  };
  await_stream("flood");
  Follower follower(folder() / "follower", command({"cat", "-f", "--raw", "flood"}));
  {
    StormLoad load;
    load.add(kStormKills, write);
    const auto await_progress = [&] { EXPECT_TRUE(producer.flush()); };
    kill_daemons(instance_folder(), {kStormKills / 2, 2, await_progress, [&] { load.count_kill(); }});
  }
  while (written < 2000) write(0);
  EXPECT_TRUE(producer.close());

  EXPECT_EQ(follower.finish(), 0);
  expect_records_or_gaps(follower.output(), follower.errors(), written);
  const Outcome read = perdix({"cat", "--raw", "flood"});
  EXPECT_GT(expect_records_or_gaps(read.out, read.err, written), 0);
}

TEST_F(Storm, KillsWhileSegmentsAreCompressedLoseNothing) {
  set_variable("PERDIX_RETAIN", "16m");  // Segments of 1 MiB.
  int written = 0;
  Producer producer;
  const Stream log = producer.open("log");
  // The folder is watched, since a draft comes and goes within milliseconds.
  ASSERT_TRUE(log.write(numbered_record(written++)) && producer.flush());
  const os::Fd watch = os::Fd::checked(inotify_init1(IN_CLOEXEC), "cannot watch a folder");
  for (const auto& entry : std::filesystem::directory_iterator(instance_folder() / "history")) {
    ASSERT_GE(inotify_add_watch(watch.get(), entry.path().c_str(), IN_CREATE | IN_MOVED_TO), 0);
  }

  // Just after a draft has been begun, and just after one has become a compressed segment beside the plain one.
  pid_t daemon = 0;
  for (const std::string_view extension : {".draft", ".packed", ".draft"}) {
    daemon = await_daemon(instance_folder(), daemon);
    // On a slow machine the last daemon may have finished before it was killed, so there is more for each.
    for (const int goal = written + 2500; written < goal;) ASSERT_TRUE(log.write(numbered_record(written++)));
    std::array<char, 4096> events{};
    do {
      ASSERT_TRUE(os::wait_for(watch.get(), POLLIN, kDeadline));
    } while (os::read_some(watch.get(), events, "a watch").find(extension) == std::string_view::npos);
    kill(daemon, SIGKILL);
  }
  EXPECT_TRUE(producer.close());
  const Outcome read = perdix({"cat", "--raw", "log"});
  EXPECT_EQ(expect_records_or_gaps(read.out, read.err, written), 0);
}

}  // namespace
}  // namespace perdix::test
