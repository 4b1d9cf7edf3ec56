#include "os/process.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <sstream>

#include "os/signals.hpp"

namespace perdix::os {
namespace {

std::vector<std::string> environment_with(const std::vector<std::string>& overrides) {
  std::vector<std::string> all = overrides;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::string_view prefix = text.substr(0, text.find('=') + 1);
    if (std::ranges::none_of(overrides, [&](const std::string& each) { return each.starts_with(prefix); })) {
      all.emplace_back(text);
    }
  }
  return all;
}

/// The files that a program's name can stand for, in the order in which `posix_spawnp` tries them.
std::vector<Path> candidates_for(const std::string& program) {
  if (program.empty() || program.find('/') != std::string::npos) return {program};
  const char* const path = std::getenv("PATH");
  std::istringstream folders(std::string(path != nullptr ? path : "/bin:/usr/bin") + ':');
  std::vector<Path> files;
  for (std::string folder; std::getline(folders, folder, ':');) files.push_back(Path(folder) / program);
  return files;
}

/// Returns why none could be run. `execvpe` would give a program for another machine to the shell, as a script.
int execute_first(const std::vector<Path>& files, char* const* arguments, char* const* variables) {
  bool was_denied = false;
  for (const Path& file : files) {
    execve(file.c_str(), arguments, variables);
    was_denied |= errno == EACCES;
    if (std::ranges::count(std::array{EACCES, ENOENT, ENOTDIR, ESTALE, ENODEV, ETIMEDOUT}, errno) == 0) return errno;
  }
  return was_denied ? EACCES : errno;
}

/// For a child of `fork` whose signals are blocked, so that SIGTTOU does not stop it.
bool enter_foreground(const Command& command) {
  if (setpgid(0, 0) != 0 || tcsetpgrp(command.input, getpid()) != 0) return false;
  int target = STDIN_FILENO;
  for (const int source : {command.input, command.output, command.errors}) {
    if (dup2(source, target++) < 0) return false;
  }
  for (int signal = 1; signal < NSIG; ++signal) {
    if (signal == SIGPIPE || !command.keeps_ignored_signals || !is_ignored(signal)) std::signal(signal, SIG_DFL);
  }
  sigset_t none;
  sigemptyset(&none);
  return pthread_sigmask(SIG_SETMASK, &none, nullptr) == 0;
}

/// The program must have the terminal before it runs, which `posix_spawn` can see to only from glibc 2.35.
pid_t spawn_in_foreground(const Command& command, char* const* arguments, char* const* variables) {
  const std::string& program = command.arguments.at(0);
  const std::vector<Path> files = candidates_for(program);
  Pipe failure = make_pipe();
  const SignalsBlocked blocked;
  const pid_t process = fork();
  if (process < 0) fail("cannot run", program);
  int error = 0;
  if (process == 0) {
    error = enter_foreground(command) ? execute_first(files, arguments, variables) : errno;
    retry([&] { return write(failure.writing.get(), &error, sizeof error); });
    _exit(EXIT_FAILURE);
  }
  failure.writing.reset();
  if (retry([&] { return read(failure.reading.get(), &error, sizeof error); }) <= 0) return process;
  wait_for_exit(process);
  throw SystemError("cannot run " + program, error);
}

}  // namespace

std::optional<std::string> variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

Path this_program() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored);
}

std::optional<Path> find_program(std::string_view name) {
  std::vector<Path> folders{this_program().parent_path()};
  std::istringstream path(variable("PATH").value_or(""));
  for (std::string folder; std::getline(path, folder, ':');) {
    if (folder.starts_with('/')) folders.emplace_back(folder);
  }
  for (const Path& folder : folders) {
    if (access((folder / name).c_str(), X_OK) == 0) return folder / name;
  }
  return std::nullopt;
}

Pipe make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail("cannot create a pipe");
  return {Fd::checked(ends[0], "cannot create a pipe"), Fd::checked(ends[1], "cannot create a pipe")};
}

std::vector<char*> pointers_to(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& each : strings) pointers.push_back(const_cast<char*>(each.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

pid_t spawn(const Command& command) {
  const std::vector<std::string> environment = environment_with(command.variables);
  const std::vector<char*> arguments = pointers_to(command.arguments);
  const std::vector<char*> variables = pointers_to(environment);
  if (command.takes_foreground) return spawn_in_foreground(command, arguments.data(), variables.data());

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  int target = STDIN_FILENO;
  for (const int source : {command.input, command.output, command.errors}) {
    if (command.terminal) {
      posix_spawn_file_actions_addopen(&actions, target++, command.terminal->c_str(), O_RDWR, 0);
    } else if (source < 0) {
      posix_spawn_file_actions_addopen(&actions, target++, "/dev/null", O_RDWR, 0);
    } else {
      posix_spawn_file_actions_adddup2(&actions, source, target++);
    }
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigaddset(&signals, SIGPIPE);
  if (!command.keeps_ignored_signals) sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, static_cast<short>(POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                                           (command.terminal ? POSIX_SPAWN_SETSID : 0) |
                                                           (command.has_own_group ? POSIX_SPAWN_SETPGROUP : 0)));

  pid_t process = 0;
  const std::string& program = command.arguments.at(0);
  const int error = posix_spawnp(&process, program.c_str(), &actions, &attributes, arguments.data(), variables.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw SystemError("cannot run " + program, error);
  return process;
}

std::optional<int> wait_for_exit(pid_t process) {
  int status = 0;
  if (retry([&] { return waitpid(process, &status, 0); }) < 0) return std::nullopt;
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

bool fork_orphan() {
  const pid_t parent = fork();
  if (parent < 0) fail("cannot fork");
  if (parent > 0) {
    if (wait_for_exit(parent).value_or(0) != 0) throw SystemError("cannot fork", EAGAIN);
    return false;
  }
  const pid_t orphan = fork();
  if (orphan != 0) std::_Exit(orphan < 0 ? 1 : 0);
  return true;
}

void leave_session(const Fd& kept) {
  if (setsid() < 0) fail("cannot start a session");
  close_all_but({kept.get()});
}

void close_all_but(const std::vector<int>& kept) {
  std::vector<int> inherited;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    inherited.push_back(std::stoi(entry.path().filename()));
  }
  for (const int fd : inherited) {
    if (fd > STDERR_FILENO && std::ranges::count(kept, fd) == 0) close(fd);
  }
  const Fd nothing = open_file("/dev/null", O_RDWR);
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(nothing.get(), fd);
}

// glibc has no `gettid` before 2.30.
pid_t thread_id() { return static_cast<pid_t>(syscall(SYS_gettid)); }

bool is_main_thread() { return thread_id() == getpid(); }

unsigned usable_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
  return std::max(std::thread::hardware_concurrency(), 1U);
}

std::thread background_thread(const char* name, std::function<void()> work) {
  const SignalsBlocked inherited;
  return std::thread([name, work = std::move(work)] {
    pthread_setname_np(pthread_self(), name);
    work();
  });
}

}  // namespace perdix::os
