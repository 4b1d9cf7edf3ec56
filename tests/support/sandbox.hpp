#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "os/runtime_folder.hpp"
#include "support/process.hpp"

namespace perdix::test {

/// A new, empty folder that goes away again.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const os::Path& path() const { return path_; }

 private:
  os::Path path_;
};

/// A line of JSON: each value as JSON text, but strings as they are, under keys such as "text" and "gap/records".
using Fields = std::map<std::string, std::string>;
std::vector<Fields> parse_json_lines(const std::string& text);

std::vector<std::string> split_lines(const std::string& text);
std::vector<std::string> sorted(std::vector<std::string> lines);
std::string random_bytes(std::size_t size, std::uint64_t seed);

/// Gives a test its own instance, in a folder with a space in its name, and stops the daemon afterwards.
class Sandbox : public testing::Test {
 protected:
  Sandbox();
  ~Sandbox() override;

  /// Set until the test ends, for this process and those that it starts. Nothing unsets it.
  void set_variable(const std::string& name, const std::optional<std::string>& value);
  const os::Path& folder() const { return folder_.path(); }
  os::Path instance_folder() const { return folder() / "an instance" / "test-host"; }
  /// Of the sockets and locks.
  os::Path runtime_folder() const { return os::RuntimeFolder::in(instance_folder()).path(); }

  static os::Path program(const std::string& name);
  /// `perdix` with these arguments.
  static std::vector<std::string> command(std::vector<std::string> arguments);
  static Outcome perdix(const std::vector<std::string>& arguments, std::string_view input = {});

  /// These throw if the command fails.
  static std::string output_of(const std::vector<std::string>& arguments, std::string_view input = {});
  static std::string raw(const std::string& name) { return output_of({"cat", "--raw", name}); }
  static std::vector<Fields> records(const std::string& name) {
    return parse_json_lines(output_of({"cat", "--json", name}));
  }
  static Fields listing(const std::string& name) { return parse_json_lines(output_of({"ls", "--json", name})).at(0); }
  static Fields status() { return parse_json_lines(output_of({"status", "--json"})).at(0); }
  static pid_t daemon_pid() { return std::stoi(status().at("pid")); }

  static void await_stream(const std::string& name);
  /// Returns once the daemon has died.
  static void kill_daemon();

 private:
  TemporaryFolder folder_;
  std::map<std::string, std::optional<std::string>> variables_before_;
};

/// Holds a process still, as a debugger or a hung disk would.
class Frozen {
 public:
  explicit Frozen(pid_t process);
  Frozen(const Frozen&) = delete;
  Frozen& operator=(const Frozen&) = delete;
  ~Frozen();

 private:
  pid_t process_;
};

}  // namespace perdix::test
