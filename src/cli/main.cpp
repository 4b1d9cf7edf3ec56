#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <csignal>
#include <cstdio>
#include <functional>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/values.hpp"

namespace perdix::cli {
namespace {

constexpr int kWrongUsage = 2;
constexpr const char* kPatternHelp = "Names or groups; * stops at /, ** does not, NAME@1 is a name's first run";

// CLI11 takes "[a,b]" for a list of two. A character that no name can have goes in front while it parses.
constexpr char kShield = '\x01';

void unshield(std::string& argument) {
  if (argument.starts_with(std::string{kShield, '['})) argument.erase(0, 1);
}

/// Binds each command's flags, and runs the one that was given.
class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "perdix " PERDIX_VERSION);
    app_.require_subcommand(0, 1);
    app_.footer("PERDIX_DIR=DIR keeps an instance's socket and history under DIR.");
    add_pipe();
    add_ls();
    add_reading(add("cat", "Print streams' history", [this] { return cat(cat_); }));
    CLI::App& tail_command = add("tail", "Print streams' last lines", [this] { return tail(cat_, lines_); });
    add_reading(tail_command);
    tail_command
        .add_option_function<std::string>(
            "-n,--lines", [this](const std::string& text) { set_lines(text); }, "How many lines of each stream (10)")
        ->type_name("LINES");
    CLI::App& attach_command = add("attach", "Show streams live, merged", [this] { return attach(cat_.patterns); });
    attach_command.add_option("PATTERN", cat_.patterns, kPatternHelp);
    attach_command.add_flag("-r,--read-only")->description("Send nothing to the streams' producers");
    add("pty", "Open a pseudo-terminal that carries a stream, and print its path", [this] { return pty(pipe_.name); })
        .add_option("NAME", pipe_.name, "The stream")
        ->required();
    add("status", "Show the daemon's state; fail if none runs", [this] {
      return status(ls_.json);
    }).add_flag("--json", ls_.json, "As one JSON object");
    add("stop", "Stop the daemon", [this] {
      return stop(force_);
    }).add_flag("--force", force_, "Even while producers live");
  }

  int run(int argc, char** argv) {
    std::vector<std::string> reversed(std::make_reverse_iterator(argv + argc), std::make_reverse_iterator(argv + 1));
    for (std::string& argument : reversed) {
      if (argument.starts_with('[')) argument.insert(0, 1, kShield);
    }
    try {
      app_.parse(reversed);
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const CLI::ParseError& error) {
      const auto given = app_.get_subcommands();
      complain(std::string(error.what()) + "; see 'perdix " + (given.empty() ? "" : given[0]->get_name() + " ") +
               "--help'");
      return kWrongUsage;
    }
    unshield(pipe_.name);
    std::ranges::for_each(ls_.patterns, unshield);
    std::ranges::for_each(cat_.patterns, unshield);
    if (command_) return command_();
    std::fputs(app_.help().c_str(), stderr);
    return kWrongUsage;
  }

 private:
  /// CLI11 would read 010 as octal, and -3 as a huge number.
  void set_lines(const std::string& text) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), lines_);
    if (error != std::errc() || end != text.data() + text.size()) {
      throw CLI::ValidationError("--lines", "'" + text + "' is not a number of lines");
    }
  }

  void set_since(std::string text) {
    unshield(text);
    cat_.since = parse_duration(text);
    if (cat_.since) return;
    throw CLI::ValidationError("--since", "'" + text + "' is not a duration with units, such as 90s, 10m, 1h30m or 2d");
  }

  void set_level(std::string text) {
    unshield(text);
    const std::optional<Level> level = parse_level(text);
    if (!level) throw CLI::ValidationError("--level", "'" + text + "' is not trace, debug, info, warning or error");
    cat_.level = *level;
  }

  CLI::App& add(const char* name, const char* description, const std::function<int()>& command) {
    return *app_.add_subcommand(name, description)->callback([this, command] { command_ = command; });
  }

  void add_pipe() {
    CLI::App& command = add("pipe", "Copy standard input into a stream", [this] { return pipe(pipe_); });
    command.add_option("NAME", pipe_.name, "The stream's name, such as train/loss")->required();
    command.add_flag("--tee", pipe_.tee, "Copy it to standard output too");
  }

  void add_ls() {
    CLI::App& command = add("ls", "List live streams and the 20 last ended", [this] { return ls(ls_); });
    command.add_option("PATTERN", ls_.patterns, kPatternHelp);
    command.add_flag("-a,--all", ls_.all, "Every stream, earlier runs too");
    command.add_flag("--json", ls_.json, "A JSON object for each stream");
  }

  void add_reading(CLI::App& command) {
    using protocol::Follow;
    command.add_option("PATTERN", cat_.patterns, kPatternHelp)->required();
    CLI::Option* follow = command.add_flag_callback(
        "-f,--follow", [this] { cat_.follow = Follow::until_ended; }, "Follow, new matches too, until all have ended");
    command
        .add_flag_callback(
            "-F,--follow-forever", [this] { cat_.follow = Follow::forever; },
            "Also wait for a first match, follow new runs, and never end")
        ->excludes(follow);
    CLI::Option* raw = command.add_flag("--raw", cat_.raw, "One stream's bytes, exactly");
    CLI::Option* json = command.add_flag("--json", cat_.json, "A JSON object for each record")->excludes(raw);
    command.add_flag("--plain", cat_.plain, "The transcript: no escapes, and redrawn lines in their final state")
        ->excludes(raw)
        ->excludes(json);
    command
        .add_option_function<std::string>(
            "--since", [this](const std::string& text) { set_since(text); },
            "Only records this recent: 90s, 10m, 1h30m")
        ->type_name("DURATION");
    command
        .add_option_function<std::string>(
            "--level", [this](const std::string& text) { set_level(text); },
            "Only this level and above: trace, debug, info, warning, error")
        ->type_name("LEVEL");
  }

  CLI::App app_{"Live output from GPUs, AI models and terminal jobs", "perdix"};
  std::function<int()> command_;
  PipeOptions pipe_;
  LsOptions ls_;
  CatOptions cat_;
  std::uint64_t lines_ = 10;
  bool force_ = false;
};

}  // namespace
}  // namespace perdix::cli

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);
  try {
    return perdix::cli::CommandLine().run(argc, argv);
  } catch (const perdix::cli::Interrupted& interruption) {
    // Ends as the signal would have ended it, now that the terminal has been put back.
    std::signal(interruption.signal(), SIG_DFL);
    std::raise(interruption.signal());
    return 128 + interruption.signal();
  } catch (const std::exception& error) {
    perdix::cli::complain(error.what());
    return 1;
  }
}
