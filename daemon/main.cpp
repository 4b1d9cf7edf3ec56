#include <malloc.h>
#include <strings.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <thread>

#include "daemon/common/log.hpp"
#include "daemon/drain/maintenance.hpp"
#include "daemon/notify/notifier.hpp"
#include "daemon/server/detach.hpp"
#include "daemon/server/profiling.hpp"
#include "daemon/server/server.hpp"
#include "daemon/server/takeover.hpp"
#include "flags/flags.hpp"
#include "flags/values.hpp"
#include "history/cap.hpp"
#include "history/departures.hpp"
#include "os/process.hpp"
#include "protocol/confinement.hpp"
#include "streams/name.hpp"
#include "text/sanitizer.hpp"

namespace perdix::daemon {
namespace {

using namespace std::chrono_literals;

constexpr int kKeptHeapBytes = 2 << 20;

struct Options {
  bool detach = false;
  bool replace = false;
  bool is_on_demand = os::variable(protocol::kOnDemand).has_value();
  std::string log_level = "info";
  history::CapRequest retain;
  std::string notify;
  std::vector<std::string> arguments;
};

Options parse_options(const std::vector<std::string>& arguments);

/// Peers take the lock for a moment to see whether a daemon runs, so one refusal does not mean that one does.
os::Fd hold_socket_lock(const protocol::Instance& instance) {
  for (int attempt = 0; attempt < 50; ++attempt) {
    if (std::optional<os::Fd> held = instance.runtime().try_lock(instance.socket_lock())) return std::move(*held);
    std::this_thread::sleep_for(10ms);
  }
  throw Error("a perdixd is running already, at " + instance.socket().native() + "; --replace takes over from it");
}

void prepare_process() {
  umask(S_IRWXG | S_IRWXO);
  // A follower frees its buffers each time it catches up. Handed back to the system, they would be faulted in again.
  mallopt(M_TRIM_THRESHOLD, kKeptHeapBytes);
  mallopt(M_MMAP_THRESHOLD, kKeptHeapBytes / 2);
  // Failures then come back from the calls, where they are handled.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);  // Where it is ignored, the notify command has no status.
  unsetenv(protocol::kOnDemand);  // The notify command would inherit it.
  // The file is read again after the daemon has left this folder.
  if (const auto config = os::variable("PERDIX_CONFIG"))
    setenv("PERDIX_CONFIG", std::filesystem::absolute(*config).c_str(), 1);
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
}

void serve(const protocol::Instance& instance, const Options& options, std::optional<Detachment>& detachment) {
  instance.prepare();
  std::optional<os::Fd> turn;
  std::optional<os::Fd> former_turn;
  if (options.replace) {
    if (options.is_on_demand && detachment) detachment->report_ready();  // The producer that asks does not wait.
    turn = end_predecessor(instance, [&] {
      return !options.is_on_demand ||
             (protocol::is_freer_than_daemon(instance) && !instance.runtime().has(instance.stop_marker()));
    });
    if (!turn) return;
    former_turn = end_daemon_of_first_release(instance);
  }
  const os::Fd socket_lock = hold_socket_lock(instance);
  protocol::publish_confinement(instance, options.is_on_demand);
  turn.reset();
  former_turn.reset();
  Claim claim(instance);
  log::start(options.detach ? std::optional(instance.daemon_log()) : std::nullopt, options.log_level);
  if (instance.namesake() > 1) {
    log::info("another perdixd has this host's name, so this one keeps its history in " + claim.history().native());
  }
  claim.clear_former_boots();

  const auto is_alive = [&](u64 producer) { return instance.runtime().is_locked(instance.producer_lock(producer)); };
  const history::ChosenCap cap = history::choose_cap(claim.history(), options.retain);
  if (!cap.is_stored) log::warn("cannot write to " + history::cap_file(claim.history()).native());
  if (!history::Reserve::allocate(claim.history())) log::warn("the disk has no room for history's reserve");
  history::make_room_for_departures(claim.history());
  history::Store store(claim.history(), is_alive, cap.bytes);
  store.syncer().note_file(history::cap_file(claim.history()));
  instance.runtime().remove(instance.stop_marker());
  const SyncThread syncing(store);  // Outlasts the drain, whose last writes it syncs.
  Notifier notifier(options.notify, [&options] { return parse_options(options.arguments).notify; });
  Server server(instance, claim, store, notifier);
  if (options.is_on_demand && is_profiled(getpid())) server.stay_for_profiled_peers_only();
  const CompressionThread compressing(store, server.drain());
  log::info("perdixd " PERDIX_VERSION ", pid " + std::to_string(getpid()) + ", listens at " +
            instance.runtime().find(instance.socket()).native());
  if (detachment) detachment->report_ready();
  server.run();
}

Options parse_options(const std::vector<std::string>& arguments) {
  flags::Flags flags({.name = "perdixd",
                      .summary = "Drains perdix producers into history, and serves it. Any perdix command starts it.",
                      .example = flags::Example("perdixd --replace --detach --retain 20G"),
                      .version = PERDIX_VERSION},
                     arguments);
  Options options{.arguments = arguments};
  flags.toggle("--detach", options.detach, "Run in the background, and log to a file beside the history")
      .configurable();
  flags.toggle("--replace", options.replace, "Take over from a perdixd that is running; its producers lose nothing");
  const auto take_cap = [&options](const std::string& size) {
    options.retain.cap = flags::parse_size(size);
    if (options.retain.cap < history::kSmallestCap)
      throw Error(streams::quoted(size) + " is too small; the least is 1 MiB");
  };
  const flags::Flag& retain =
      flags
          .option("--retain", "SIZE", take_cap,
                  "The most that history takes on disk from now on, such as 20G; 4G at first")
          .configurable()
          .notes_setting([&options](const std::string& size) { options.retain.setting = size; });
  const auto take_level = [&options](const std::string& level) {
    constexpr std::array kLevels{"debug", "info", "warning", "error"};
    const auto* const found =
        std::ranges::find_if(kLevels, [&](const char* name) { return strcasecmp(name, level.c_str()) == 0; });
    if (found == kLevels.end()) throw Error("'" + level + "' is not debug, info, warning or error");
    options.log_level = *found;
  };
  flags
      .option("--log-level", "LEVEL", take_level,
              "What it logs about itself: debug, info (the default), warning or error")
      .configurable();
  flags
      .option("--notify", "COMMAND", options.notify,
              "A shell command to run when a stream needs attention or fails; it gets PERDIX_EVENT, PERDIX_STREAM, "
              "PERDIX_MESSAGE and PERDIX_EXIT")
      .configurable();
  flags.parse();
  options.retain.is_from_flag = retain.is_given;
  return options;
}

int run(const Options& options) {
  if (options.is_on_demand) protocol::shed_confinement();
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
    return perdix::daemon::run(perdix::daemon::parse_options({argv + 1, argv + argc}));
  } catch (const perdix::flags::Answer& answer) {
    std::fputs(answer.text.c_str(), stdout);
    return 0;
  } catch (const perdix::flags::WrongUsage& error) {
    std::fprintf(stderr, "perdixd: %s; see 'perdixd --help'\n", perdix::text::printable(error.what()).c_str());
    return 2;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "perdixd: %s\n", perdix::text::printable(error.what()).c_str());
    return 1;
  }
}
