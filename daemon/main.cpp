#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdio>
#include <thread>

#include "detach.hpp"
#include "log.hpp"
#include "server.hpp"

namespace perdix::daemon {
namespace {

using namespace std::chrono_literals;

struct Options {
  bool detach = false;
  std::string log_level = "info";
};

/// Peers take these locks for a moment to see whether a daemon runs, so one refusal does not mean that one does.
os::Fd hold(const os::Path& lock, const std::string& otherwise) {
  for (int attempt = 0; attempt < 50; ++attempt) {
    if (std::optional<os::Fd> held = os::try_lock(lock)) return std::move(*held);
    std::this_thread::sleep_for(10ms);
  }
  throw Error(otherwise);
}

void prepare_process() {
  umask(S_IRWXG | S_IRWXO);
  // Failures then come back from the calls, where they are handled.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
}

void serve(const protocol::Instance& instance, const Options& options, std::optional<Detachment>& detachment) {
  instance.prepare_runtime();
  instance.prepare_state();
  const os::Fd socket_lock =
      hold(instance.socket_lock(), "a perdixd is running already, at " + instance.socket().native());
  const os::Fd history_lock =
      hold(instance.history_lock(), "a perdixd with another socket is using " + instance.history().native());
  log::start(options.detach ? std::optional(instance.daemon_log()) : std::nullopt, options.log_level);

  history::Store store(instance.history(),
                       [&](u64 producer) { return os::is_locked(instance.producer_lock(producer)); });
  unlink(instance.stop_marker().c_str());
  Server server(instance, store);
  log::info("perdixd " PERDIX_VERSION ", pid " + std::to_string(getpid()) + ", listens at " +
            instance.socket().native());
  if (detachment) detachment->report_ready();
  server.run();
}

int run(int argc, char** argv) {
  Options options;
  CLI::App app("Drains perdix producers into history, and serves it. Any perdix command starts it.", "perdixd");
  app.set_version_flag("--version", "perdixd " PERDIX_VERSION);
  app.add_flag("--detach", options.detach, "Run in the background, and log to a file beside the history")
      ->envname("PERDIX_DETACH");
  app.add_option("--log-level", options.log_level, "What the daemon logs about itself: debug, info, warning or error")
      ->envname("PERDIX_LOG_LEVEL")
      ->capture_default_str();
  try {
    app.parse(argc, argv);
    // Not as a check on the option: newer versions of CLI11 pass over a variable that fails one, in silence.
    const std::string problem = CLI::IsMember({"debug", "info", "warning", "error"})(options.log_level);
    if (!problem.empty()) throw CLI::ValidationError("--log-level", problem);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    std::fprintf(stderr, "perdixd: %s; see 'perdixd --help'\n", error.what());
    return 2;
  }

  prepare_process();
  const protocol::Instance instance = protocol::Instance::from_environment();
  std::optional<Detachment> detachment;
  if (options.detach) detachment.emplace();
  try {
    serve(instance, options, detachment);
  } catch (const std::exception& error) {
    if (detachment) detachment->report_failure(error.what());
    throw;
  }
  return 0;
}

}  // namespace
}  // namespace perdix::daemon

int main(int argc, char** argv) {
  try {
    return perdix::daemon::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "perdixd: %s\n", error.what());
    return 1;
  }
}
