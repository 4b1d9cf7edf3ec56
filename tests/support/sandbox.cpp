#include "support/sandbox.hpp"

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>
#include <random>
#include <sstream>
#include <thread>

#include "support/daemon_killer.hpp"

namespace perdix::test {
namespace {

void flatten(const nlohmann::json& object, Fields& fields) {
  for (const auto& [key, value] : object.items()) {
    fields[key] = value.is_string() ? value.get<std::string>() : value.dump();
    if (!value.is_object()) continue;
    for (const auto& [inner, each] : value.items()) {
      fields[std::string(key).append("/").append(inner)] = each.is_string() ? each.get<std::string>() : each.dump();
    }
  }
}

/// True if it has gone, too.
bool all_threads_stand_still(pid_t process) {
  std::error_code gone;
  for (const auto& task : std::filesystem::directory_iterator("/proc/" + std::to_string(process) + "/task", gone)) {
    std::string line;
    std::getline(std::ifstream(task.path() / "stat"), line);
    if (!line.empty() && line.at(line.rfind(')') + 2) != 'T') return false;
  }
  return true;
}

bool has_daemon_or_command(const os::Path& instance) {
  return !processes_of(instance, "perdix").empty() || !processes_of(instance, "perdixd").empty();
}

void put_variable(const std::string& name, const std::optional<std::string>& value) {
  if (value) {
    setenv(name.c_str(), value->c_str(), 1);
  } else {
    unsetenv(name.c_str());
  }
}

}  // namespace

TemporaryFolder::TemporaryFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "perdix-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) os::fail("cannot create", pattern);
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
  std::filesystem::remove(path_.native() + ".departures",
                          ignored);  // It lies beside a folder that serves as a history.
}

std::vector<std::string> split_lines(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream input(text);
  for (std::string line; std::getline(input, line);) lines.push_back(line);
  return lines;
}

std::vector<std::string> sorted(std::vector<std::string> lines) {
  std::ranges::sort(lines);
  return lines;
}

std::vector<Fields> parse_json_lines(const std::string& text) {
  std::vector<Fields> objects;
  for (const std::string& line : split_lines(text)) flatten(nlohmann::json::parse(line), objects.emplace_back());
  return objects;
}

std::string random_bytes(std::size_t size, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::string bytes(size + sizeof seed, '\0');
  for (std::size_t at = 0; at < size; at += sizeof seed) {
    const std::uint64_t word = random();
    std::memcpy(&bytes[at], &word, sizeof word);
  }
  bytes.resize(size);
  return bytes;
}

Sandbox::Sandbox() {
  set_variable("PERDIX_DIR", instance_folder().parent_path());
  set_variable("PERDIX_HOST", instance_folder().filename());
  set_variable("PERDIX_CONFIG", "/dev/null");
  set_variable("PERDIX_DAEMON", program("perdixd"));
  for (const char* name : {"RANK", "WORLD_SIZE", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "NO_COLOR", "PERDIX_DETACH"}) {
    set_variable(name, std::nullopt);
  }
  // Under compute-sanitizer, the daemon would otherwise leave between two commands.
  set_variable("NVIDIA_PROCESS_INJECTION_XML_TARGET_SETTINGS", std::nullopt);
}

Sandbox::~Sandbox() {
  try {
    const Outcome stopped = perdix({"stop", "--force"});
    EXPECT_EQ(stopped.status, 0) << stopped.err;
    // A command in a pane that has just been closed may still have been starting a daemon.
    for (int round = 0; round < 20 && has_daemon_or_command(instance_folder().parent_path()); ++round) {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      perdix({"stop", "--force"});
    }
  } catch (const std::exception& error) {
    ADD_FAILURE() << error.what();
  }
  for (const auto& [name, value] : variables_before_) put_variable(name, value);
}

void Sandbox::set_variable(const std::string& name, const std::optional<std::string>& value) {
  variables_before_.try_emplace(name, os::variable(name.c_str()));
  put_variable(name, value);
}

os::Path Sandbox::program(const std::string& name) {
  return os::this_program().parent_path().parent_path() / "bin" / name;
}

std::vector<std::string> Sandbox::command(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), program("perdix"));
  return arguments;
}

Outcome Sandbox::perdix(const std::vector<std::string>& arguments, std::string_view input) {
  Process process(command(arguments));
  process.send(input);
  return process.finish();
}

std::string Sandbox::output_of(const std::vector<std::string>& arguments, std::string_view input) {
  Outcome outcome = perdix(arguments, input);
  if (outcome.status != 0) throw Error("perdix " + arguments.at(0) + " failed: " + outcome.err);
  return std::move(outcome.out);
}

void Sandbox::await_stream(const std::string& name) {
  if (!eventually([&] { return perdix({"ls", "--json", name}).status == 0; })) throw Error(name + " never appeared");
}

void Sandbox::kill_daemon() {
  pid_t process = 0;
  const bool found = eventually([&] {
    const Outcome outcome = perdix({"status", "--json"});
    if (outcome.status == 0) process = std::stoi(parse_json_lines(outcome.out).at(0).at("pid"));
    return process != 0;
  });
  if (!found) throw Error("no daemon came to be killed");
  kill(process, SIGKILL);
  if (!eventually([&] { return !is_running(process); })) throw Error("the daemon did not die");
}

Frozen::Frozen(pid_t process) : process_(process) {
  kill(process_, SIGSTOP);
  EXPECT_TRUE(eventually([&] { return all_threads_stand_still(process_); }));
}

Frozen::~Frozen() { kill(process_, SIGCONT); }

}  // namespace perdix::test
