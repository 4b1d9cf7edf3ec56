// The program that runs on the terminals that are measured. It is perdix-bench again.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "os/files.hpp"

namespace perdix::bench {

constexpr std::string_view kJobArgument = "--job";
constexpr std::string_view kSteadyJobArgument = "--steady-job";
constexpr std::uint64_t kFloodBlock = std::uint64_t{64} << 10;

// Nothing else on the screen has these characters, so a viewer that sends only changed cells sends them. A longer word
// could be cut in two by the end of a read, and come in two frames with escapes between.
constexpr std::string_view kReady = "^";
constexpr std::string_view kFloodIsOver = "&";
constexpr std::string_view kEchoKeys = "%*";

/// It says kReady. Then, at each key in kEchoKeys, it echoes that, and at any other it floods `bytes` and says
/// kFloodIsOver. With `report_to` it floods at once, and then adds a byte to that file.
std::vector<std::string> job_command(const os::Path& program, std::uint64_t bytes, const os::Path& report_to = {});

int run_job(const char* bytes, const char* report_to);

/// Makes the file `running`, and prints 2 MB/s until that is deleted. Its last line is its longest write, in
/// nanoseconds.
int run_steady_job(const char* running);

/// One write of the flood: lines of 80 columns, as a log has.
std::string flood_block(std::uint64_t number);

}  // namespace perdix::bench
