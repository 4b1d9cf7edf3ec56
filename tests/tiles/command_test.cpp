// `perdix tiles` on frames that go through a GPU's ring to the real daemon.
#include <filesystem>

#include "tiles/forged_gpu.hpp"
#include "tiles/triton_frames.hpp"

namespace perdix::test {
namespace {

using testing::HasSubstr;

class Tiles : public Sandbox {
 protected:
  void open(const std::string& name) {
    gpu_.emplace(++producers_, name);
    for (const TritonCall& call : {scores_, count_}) gpu_->commit(call.definition_frame());
  }

  /// Threads 2 and 3 hold copies of what 0 and 1 hold.
  void print_row(const Kernel& kernel, detail::u32 program, detail::u32 row, double base) {
    const Element left = real_at({row, 0}, base + (2 * row));
    const Element right = real_at({row, 1}, base + (2 * row) + 1);
    gpu_->commit(scores_.frame(kernel, {program}, 0, {left, right, left, right}));
  }
  void print_scores(const Kernel& kernel, detail::u32 program, double base) {
    for (const detail::u32 row : {0, 1}) print_row(kernel, program, row, base);
  }

  static void expect_failure(const std::vector<std::string>& arguments, int status, const std::string& cause) {
    const Outcome outcome = perdix(arguments);
    EXPECT_EQ(outcome.status, status);
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(split_lines(outcome.err), testing::ElementsAre(HasSubstr(cause)));
  }

  std::vector<std::string> saved() const {
    std::vector<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(out_)) names.push_back(entry.path().filename());
    return sorted(names);
  }

  const TritonCall scores_{"(%1u, %1u) scores: %f"};
  const TritonCall count_{"() n/a: (operand 1) %i", 'i'};
  const Kernel first_{1, {2, 1, 1}, {4, 1, 1}};
  const Kernel second_{2, {2, 1, 1}, {4, 1, 1}};
  const std::string out_ = folder() / "saved" / "tiles";
  std::optional<ForgedGpu> gpu_;

 private:
  detail::u64 producers_ = 76;
};

TEST_F(Tiles, EachPrintOfEachProgramIsATensorThatCanBeSelected) {
  open("step/kernels");
  print_scores(first_, 1, 0.0000001);
  print_scores(first_, 0, 10);
  print_scores(first_, 0, 20);
  gpu_->commit(count_.frame(second_, {}, 0, std::vector<Element>(4, {{}, static_cast<detail::u64>(-5)})));
  gpu_->end();
  const std::array<std::string, 4> tiles{
      "launch 1, program (0, 0, 0), 'scores', print 1 of 2: 2x2 float\n[[10.0, 11.0],\n [12.0, 13.0]]\n",
      "launch 1, program (0, 0, 0), 'scores', print 2 of 2: 2x2 float\n[[20.0, 21.0],\n [22.0, 23.0]]\n",
      "launch 1, program (1, 0, 0), 'scores': 2x2 float\n[[    1e-07, 1.0000001],\n [2.0000001, 3.0000001]]\n",
      "launch 2, program (0, 0, 0), 'n/a' operand 1: scalar int32\n-5\n"};
  const std::string all = tiles[0] + "\n" + tiles[1] + "\n" + tiles[2] + "\n" + tiles[3];
  const Outcome outcome = perdix({"tiles", "step/kernels"});
  EXPECT_EQ(outcome.out, all);
  EXPECT_EQ(outcome.err, "");
  EXPECT_EQ(output_of({"tiles", "--print", "2", "step"}), tiles[1]);
  for (const char* program : {"1", "1,0", "(1, 0, 0)"}) {
    EXPECT_EQ(output_of({"tiles", "--program", program, "step"}), tiles[2]);
  }
  EXPECT_EQ(output_of({"tiles", "--launch", "2", "step"}), tiles[3]);
  EXPECT_EQ(output_of({"tiles", "--label", "n/a", "step"}), tiles[3]);

  gpu_.reset();
  output_of({"stop", "--force"});
  EXPECT_EQ(output_of({"tiles", "--host", "test-host", "step"}), all);
  EXPECT_EQ(perdix({"status"}).status, 1);
}

TEST_F(Tiles, OnlyFullShowsTheMiddleOfALargeTile) {
  const TritonCall call{"(%4u) long: %i", 'i'};
  open("step");
  gpu_->commit(call.definition_frame());
  for (detail::u32 at = 0; at < 1024; ++at) gpu_->commit(call.frame(first_, {}, at % 4, {{{at}, at}}));
  gpu_->end();
  EXPECT_EQ(split_lines(output_of({"tiles", "step"})).at(1), "[   0,    1,    2, ..., 1021, 1022, 1023]");
  EXPECT_THAT(output_of({"tiles", "--full", "step"}), HasSubstr(" 512,"));
}

TEST_F(Tiles, AJobsNameStandsForTheKernelStreamOfThatRun) {
  for (const double base : {10, 20}) {
    output_of({"run", "-n", "step", "true"});
    open("step/kernels");
    print_scores(first_, 0, base);
    gpu_->end();
  }
  EXPECT_THAT(output_of({"tiles", "step"}), HasSubstr("[[20.0, 21.0]"));
  EXPECT_THAT(output_of({"tiles", "step@1"}), HasSubstr("[[10.0, 11.0]"));

  output_of({"run", "-n", "step", "true"});
  expect_failure({"tiles", "step"}, 1, "the job 'step' has no kernel stream: it did not run under 'perdix run --kern");
  for (const char* name : {"step/kernels/rank0", "step/kernels/rank1"}) open(name);
  expect_failure({"tiles", "step"}, 1, "'step/kernels/rank0' and 'step/kernels/rank1'; name just one");

  gpu_.reset();
  output_of({"stop", "--force"});
  for (const char* host : {"test-host", "*"}) {
    EXPECT_THAT(output_of({"tiles", "--host", host, "step@2"}), HasSubstr("[[20.0, 21.0]"));
  }
}

TEST_F(Tiles, GapsAndFaultsAreToldAndTheirTilesMarked) {
  open("step");
  print_scores(first_, 0, 10);
  print_scores(first_, 0, 20);
  gpu_->drop({4, 256});
  print_row(first_, 0, 1, 30);
  gpu_->end("an illegal access");
  const Outcome outcome = perdix({"tiles", "--print", "3", "--npy", out_, "step"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.err,
            "perdix: step: 4 records (256 bytes) dropped, so elements or whole tiles are missing\n"
            "perdix: step: failed: an illegal access\n");
  EXPECT_EQ(outcome.out,
            "launch 1, program (0, 0, 0), 'scores', print 3 of 3: 2x2 float, 2 missing (first at [0, 0])\n"
            "! after a gap: its lines are not proven to be of one print, or to be this print\n"
            "[[  --,   --],\n [32.0, 33.0]]\n"
            "saved as " +
                out_ + "/scores.launch1.pid0-0-0.print3.unproven.npy\n");
}

TEST_F(Tiles, SavingNeverMixesOldResultsWithNew) {
  open("step");
  print_scores(first_, 1, 10);
  gpu_->commit(count_.frame(second_, {}, 0, {{{}, 5}}));
  gpu_->end();
  expect_failure({"tiles", "--npy", out_, "--launch", "9", "step"}, 1, "no tile");
  EXPECT_FALSE(std::filesystem::exists(out_));

  output_of({"tiles", "--npy", out_, "step"});
  const std::vector<std::string> names{"n_a.operand1.launch2.pid0-0-0.print1.npy",
                                       "scores.launch1.pid1-0-0.print1.npy"};
  EXPECT_EQ(saved(), names);
  EXPECT_THAT(os::read_file(out_ + "/" + names[1]), testing::EndsWith(std::string(os::bytes_of(real_at({}, 13).bits))));
  expect_failure({"tiles", "--npy", out_, "step"}, 1, "already holds tiles");
  expect_failure({"tiles", "--npy", out_ + "/" + names[0], "step"}, 1, "cannot make the folder");
  EXPECT_EQ(saved(), names);
}

TEST_F(Tiles, WithNothingToShowItFailsAndSaysWhy) {
  open("step");
  expect_failure({"tiles", "step"}, 1, "'step' has no record from a kernel; 'perdix run --kernels' captures them");
  gpu_->commit(first_.write({}, 0, "pid (0, 0, 0) idx (0) x: 1.000000\n"));
  expect_failure({"tiles", "step"}, 1, "has 1 record from kernels, but no element that Triton's tl.device_print");
  print_scores(first_, 0, 10);
  expect_failure({"tiles", "--label", "score", "step"}, 1, "it has 1 label ('scores') in launch 1");
  expect_failure({"tiles", "--program", "1,2,3,4", "step"}, 2, "'1,2,3,4' is not a program's id");
  expect_failure({"tiles", "--launch", "x", "step"}, 2, "'x' is not a launch's number");
  expect_failure({"tiles", "stepp"}, 1, "did you mean 'step'?");

  const TritonCall odd{"(%1u) x: %f!"};
  gpu_->commit(odd.definition_frame());
  gpu_->commit(odd.frame(first_, {}, 0, {real_at({0}, 1)}));
  EXPECT_THAT(perdix({"tiles", "step"}).err, HasSubstr("left out 1 line that Triton's layout does not fit"));
}

}  // namespace
}  // namespace perdix::test
