// The library that `perdix run --kernels` preloads: in programs with no driver, and in front of a mock of one.
#include <cuda.h>
#include <gmock/gmock.h>

#include "support/sandbox.hpp"

namespace perdix::test {
namespace {

using Words = std::vector<std::string>;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

std::string helper(const std::string& name) { return PERDIX_HELPERS "/" + name; }
std::string module_sample(const std::string& name) { return PERDIX_MODULE_SAMPLES "/" + name; }

TEST(PreloadedLibrary, ExportsOnlyWhatItInterposes) {
  Words exported = split_lines(Process({PERDIX_NM, "--dynamic", "--defined-only", PERDIX_PRELOAD}).finish().out);
  for (std::string& line : exported) line.erase(0, line.rfind(' ') + 1);
  EXPECT_THAT(exported,
              testing::IsSupersetOf({"dlsym", "cuGetProcAddress", "cuModuleLoadData", "cuLaunchKernel_ptsz"}));
  const auto of_the_driver = testing::MatchesRegex("cu[A-Z][A-Za-z]+(_v[0-9])?(_ptsz)?");
  EXPECT_THAT(exported, testing::Each(testing::AnyOf(of_the_driver, "dlsym", "__asan_default_options")));
}

TEST(PreloadedLibrary, NeedsOnlyTheCLibrary) {
  Words needed = split_lines(Process({PERDIX_READELF, "--dynamic", PERDIX_PRELOAD}).finish().out);
  std::erase_if(needed, [](const std::string& line) { return line.find("(NEEDED)") == std::string::npos; });
  EXPECT_THAT(needed, ElementsAre(HasSubstr("[libc.so.6]")));
}

class Preloaded : public Sandbox {
 protected:
  Preloaded() {
    for (const char* name : {"LD_PRELOAD", "LD_LIBRARY_PATH", "CUDA_FORCE_PTX_JIT"}) set_variable(name, std::nullopt);
    set_variable("ASAN_OPTIONS", "detect_leaks=0");  // It needs ptrace, which containers can forbid.
  }

  static Outcome run(Words words, const std::string& input = "") {
    words.insert(words.begin(), {"run", "--kernels", "-n", "job", "--"});
    return perdix(words, input);
  }

  static Outcome expect_the_same(const Words& words, const std::string& input = "") {
    Process alone(words);
    alone.send(input);
    const Outcome without = alone.finish();
    Outcome with = run(words, input);
    EXPECT_EQ(with.out, without.out);
    EXPECT_EQ(with.err, without.err);
    EXPECT_EQ(with.status, without.status);
    return with;
  }

  static void expect_no_kernel_stream() {
    for (const Fields& stream : parse_json_lines(output_of({"ls", "-a", "--json"}))) {
      EXPECT_THAT(stream.at("name"), Not(HasSubstr("kernels")));
    }
  }
};

TEST_F(Preloaded, BashRunsTheSame) {
  const Outcome outcome =
      expect_the_same({"/bin/bash", "-c", "sort | tr a-z A-Z; (echo \"$(echo inner)\" >&2); exit 7"}, "b\na\n");
  EXPECT_EQ(outcome.out + outcome.err, "A\nB\ninner\n");
  EXPECT_EQ(outcome.status, 7);
  EXPECT_THAT(run({"cat", "/proc/self/maps"}).out, HasSubstr("libperdix-preload.so"));
}

TEST_F(Preloaded, PythonRunsTheSame) {
  const Outcome outcome = expect_the_same({"/usr/bin/env", "python3", "-c", R"(
import ctypes, os, sys, threading
print(ctypes.CDLL("libm.so.6").ilogb(ctypes.c_double(1024)), hasattr(ctypes.CDLL(None), "cuInit"), flush=True)
thread = threading.Thread(target=lambda: print(hasattr(ctypes.CDLL(None), "cuModuleLoadData"), flush=True))
thread.start()
thread.join()
if os.fork() == 0:
    os.execvp("echo", ["echo", "child"])
os.wait()
sys.exit("failed")
)"});
  EXPECT_EQ(outcome.out + outcome.err, "10 False\nFalse\nchild\nfailed\n");
}

TEST_F(Preloaded, AProcessThatLoadsNoModuleGetsNoThreadDescriptorLibraryOrStream) {
  const Outcome outcome = expect_the_same({helper("preload-probe")});
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("\n1 threads, "), HasSubstr("libc.so.6"), Not(HasSubstr("perdix-capture"))));
  expect_no_kernel_stream();
}

TEST_F(Preloaded, AProcessFindsNoFunctionOfADriverThatItHasNotLoaded) {
  for (const std::string& libraries : {folder().native(), helper("")}) {
    SCOPED_TRACE(libraries);
    set_variable("LD_LIBRARY_PATH", libraries);
    EXPECT_THAT(expect_the_same({helper("preload-probe")}).out, HasSubstr("cuModuleLoadData: missing, a message"));
  }
}

TEST_F(Preloaded, AnotherPreloadedLibraryFindsWhatComesNext) {
  // By its name alone, since LD_PRELOAD cannot hold a folder with a space.
  set_variable("LD_LIBRARY_PATH", helper(""));
  const Outcome outcome =
      expect_the_same({"/bin/bash", "-c", R"(LD_PRELOAD=$LD_PRELOAD:libpreload-shim.so "$0" | grep -v cuModule)",
                       helper("preload-probe")});
  EXPECT_THAT(outcome.out, HasSubstr("through the shim\npage of "));
}

TEST_F(Preloaded, ASanitizedProgramRunsTheSameAndItsFaultIsStillFound) {
  const std::string probe = helper("preload-asan-probe");
  if (!std::filesystem::exists(probe)) GTEST_SKIP() << "the compiler has no AddressSanitizer";
  EXPECT_EQ(expect_the_same({probe}).status, 3);
  EXPECT_EQ(expect_the_same({"/usr/bin/env", "ASAN_OPTIONS=detect_leaks=0", probe}).status, 3);
  const Outcome faulty = run({probe, "overflow"});
  EXPECT_THAT(faulty.err, HasSubstr("heap-buffer-overflow"));
  EXPECT_EQ(faulty.status, 1);
}

class MockDriver : public Preloaded {
 protected:
  /// What the mock, the caller and perdix print. `loaded` is "module" or "library".
  using Expected = std::function<testing::Matcher<Words>(const std::string& loaded)>;

  MockDriver() { set_variable("LD_LIBRARY_PATH", helper("")); }

  /// Each of the driver's functions by each route, in a process of its own.
  void expect_on_every_route(const std::string& file, const Expected& expected) {
    set_variable("MOCK_ORIGINAL", file);
    const Outcome outcome = run({"bash", "-c", R"(
      for route in linked dlsym dlsym-default proc-address runtime plugin; do
        for function in cuModuleLoad{,Data,DataEx,FatBinary} cuLibraryLoad{Data,FromFile}; do
          echo "# $function by $route"
          caller=("$0/preload-caller" "$route")
          [[ $route != plugin ]] || caller=("$0/preload-probe" "$0/libpreload-plugin.so" linked)
          "${caller[@]}" "$function" "$MOCK_ORIGINAL" 2>&1 || echo "status $?"
        done
      done)",
                                 helper("")});
    std::map<std::string, Words> by_route;
    std::string route;
    for (const std::string& line : split_lines(outcome.out)) {
      if (line.starts_with('#')) {
        by_route[route = line] = {};
      } else {
        by_route[route].push_back(line);
      }
    }
    EXPECT_EQ(by_route.size(), 36U) << outcome.err;
    for (const auto& [name, lines] : by_route) {
      EXPECT_THAT(lines, expected(name.starts_with("# cuModule") ? "module" : "library")) << name << " of " << file;
    }
  }

  static testing::Matcher<std::string> left_alone(const std::string& reason) {
    return AllOf(StartsWith("perdix: left "), HasSubstr(" alone, because " + reason));
  }
};

TEST_F(MockDriver, GetsAChangedImageForAModuleThatPrints) {
  for (const char* name : {"90.prints.cubin", "90.zstd.fatbin"}) {
    expect_on_every_route(module_sample(name), [](const std::string& loaded) {
      return ElementsAre(loaded + " changed", "got changed", "unloaded changed");
    });
  }
}

TEST_F(MockDriver, GetsChangedPtxOnceTheOriginalHasShownItsRegisters) {
  expect_on_every_route(module_sample("90.prints.ptx"), [](const std::string& loaded) {
    return ElementsAre(loaded + " original", "unloaded original", loaded + " changed", "got changed",
                       "unloaded changed");
  });
}

TEST_F(MockDriver, GetsOnlyTheOriginalOfASilentModule) {
  expect_on_every_route(module_sample("90.silent.fatbin"), [](const std::string& loaded) {
    return ElementsAre(loaded + " original", "got original", "unloaded original");
  });
  expect_no_kernel_stream();
}

TEST_F(MockDriver, GetsTheOriginalIfItRefusesTheChangedImageOrItsKernel) {
  const auto note = left_alone("the driver answered CUDA_ERROR_INVALID_IMAGE for the changed one");
  set_variable("MOCK_REFUSES", "load");
  expect_on_every_route(module_sample("90.prints.fatbin"), [&](const std::string& loaded) {
    return ElementsAre("refused changed", note, loaded + " original", "got original", "unloaded original");
  });
  set_variable("MOCK_REFUSES", "kernel");
  expect_on_every_route(module_sample("90.prints.fatbin"), [&](const std::string& loaded) {
    return ElementsAre(loaded + " changed", "unloaded changed", note, loaded + " original", "got original",
                       "unloaded original");
  });
}

TEST_F(MockDriver, GetsTheOriginalOfADamagedModule) {
  std::string fatbin = os::read_file(module_sample("90.zstd.fatbin"));
  fatbin.at(fatbin.find("\x28\xb5\x2f\xfd")) = 0;  // The start of a zstd frame.
  os::replace_file(folder() / "damaged", fatbin);
  expect_on_every_route(folder() / "damaged", [](const std::string& loaded) {
    return ElementsAre(left_alone("its compressed code is damaged"), loaded + " original", "got original",
                       "unloaded original");
  });
}

TEST_F(MockDriver, AModuleThatIsLeftAloneIsNamedOnce) {
  const std::string file = module_sample("87.prints.cubin");
  set_variable("MOCK_ORIGINAL", file);
  const Outcome outcome = run({helper("preload-caller"), "linked", "cuModuleLoadData", file, "3"});
  EXPECT_THAT(split_lines(outcome.err),
              ElementsAre(AllOf(left_alone("perdix cannot change machine code for sm_87"), HasSubstr("of kernel '"))));
  EXPECT_EQ(split_lines(outcome.out).size(), 9U);
  EXPECT_EQ(outcome.status, 0);
}

TEST_F(MockDriver, OfVersion535IsAskedForEachFunctionInTheOldestVersionThatWillDo) {
  set_variable("MOCK_VERSION", "12020");
  set_variable("MOCK_CHECKS_VERSIONS", "1");
  const Outcome outcome = Process({helper("preload-asker"), "functions"}).finish();
  EXPECT_EQ(outcome.out + outcome.err, "context 7\nparameters unknown\n");
  EXPECT_EQ(outcome.status, 0);
}

TEST_F(MockDriver, IsRefusedOnlyIfItIsOlderThan535OrThanTheToolkitsMajorVersion) {
  const auto verdict = [this](int version) {
    set_variable("MOCK_VERSION", std::to_string(version));
    return Process({helper("preload-asker"), "obstacle"}).finish().out;
  };
  const int oldest = std::max(12020, CUDA_VERSION / 1000 * 1000);
  EXPECT_EQ(verdict(oldest), "none");
  EXPECT_EQ(verdict(CUDA_VERSION + 1000), "none");
  EXPECT_THAT(verdict(oldest - 10), HasSubstr("update the driver"));
  EXPECT_THAT(verdict(12000), AllOf(HasSubstr("supports only CUDA 12.0"), HasSubstr("535")));
}

TEST_F(MockDriver, ThatIsTooOldGetsTheOriginalsAndPerdixSaysWhyOnce) {
  const std::string file = module_sample("90.prints.cubin");
  set_variable("MOCK_ORIGINAL", file);
  set_variable("MOCK_VERSION", "12000");
  const Outcome outcome = run({helper("preload-caller"), "linked", "cuModuleLoadData", file, "3"});
  EXPECT_THAT(
      split_lines(outcome.err),
      ElementsAre(StartsWith("perdix: kernels print the usual way: the NVIDIA driver supports only CUDA 12.0")));
  EXPECT_THAT(split_lines(outcome.out), AllOf(testing::SizeIs(9), testing::Each(testing::EndsWith(" original"))));
  expect_no_kernel_stream();
}

TEST_F(MockDriver, NeedNotKnowAKernelsNameForTheStandInsStackToBeLeftOut) {
  const std::string file = module_sample("90.prints.cubin");
  set_variable("MOCK_ORIGINAL", file);
  set_variable("CALLER_ASKS_FOR_STACK", "1");
  const Outcome outcome = run({helper("preload-caller"), "linked", "cuModuleLoadData", file});
  EXPECT_EQ(outcome.err, "");
  // The mock gives 4,096, of which the stand-ins have some hundreds.
  EXPECT_THAT(split_lines(outcome.out), testing::Contains(testing::MatchesRegex("stack 3[0-9]{3}")));
}

TEST_F(MockDriver, GetsAChangedImageFromASanitizedProgramToo) {
  const std::string probe = helper("preload-asan-probe");
  if (!std::filesystem::exists(probe)) GTEST_SKIP() << "the compiler has no AddressSanitizer";
  const std::string file = module_sample("90.zstd.fatbin");
  set_variable("MOCK_ORIGINAL", file);
  const Outcome outcome = run({probe, helper("libpreload-plugin.so"), "runtime", "cuLibraryLoadData", file});
  EXPECT_EQ(outcome.out + outcome.err, "library changed\ngot changed\nunloaded changed\n");
  EXPECT_EQ(outcome.status, 0);
}

}  // namespace
}  // namespace perdix::test
