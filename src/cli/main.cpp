#include <algorithm>
#include <csignal>
#include <cstdio>

#include "bridge/options.hpp"
#include "cli/commands.hpp"
#include "client/location.hpp"
#include "output/output.hpp"
#include "streams/name.hpp"

namespace perdix::cli {

std::vector<Command> all_commands() {
  return {
      {"pipe", "Copy standard input into a stream", "make 2>&1 | perdix pipe --tee build", pipe},
      {"ls", "List live streams and the 20 last ended", "perdix ls\nperdix ls --all 'train/*'", ls},
      {"cat", "Print streams' history",
       "perdix cat -f train\nperdix cat --since 10m --level warning train\nperdix cat --json train@-1", cat},
      {"tail", "Print streams' last lines", "perdix tail -n 20 -f train/loss\nperdix tail -f --timestamps", tail},
      {"grep", "Search streams' transcripts",
       "perdix grep -i 'out of memory' train\nperdix grep -a -C 3 'loss is nan' train", grep},
      {"last", "Show where each warp of a kernel's launch last logged", "perdix last train/kernels", last},
      {"tiles", "Put the lines that Triton printed together as tensors",
       "perdix tiles train\nperdix tiles --label scores --program 3,1 --npy saved train", show_tiles},
      {"attach", "Show one stream full screen, or an overview of many",
       "perdix attach\nperdix attach --read-only train", attach},
      {"pty", "Open a pseudo-terminal that carries a stream, and print its path", "perdix pty train", pty},
      {"plot", "Draw streams' metrics as curves", "perdix plot -f train\nperdix plot --metric loss --log 'train@*'",
       plot},
      {"export", "Write streams' metrics as CSV", "perdix export 'train@*' > train.csv", export_metrics},
      {"run", "Run a command as a stream, and show it",
       "perdix run -d -n train python train.py\nperdix run --kernels ./my_cuda_program", run_job},
      {"send", "Type text and keys into a job", "perdix send --enter train yes\nperdix send -k C-c train", send},
      {"wait", "Wait for streams to end, or for what one prints",
       "perdix wait train\nperdix wait --for 'listening on' --timeout 60 server", wait},
      {"kill", "Signal jobs, and wait for them to end", "perdix kill train\nperdix kill -s USR1 train", kill},
      {"rm", "Remove streams that have ended", "perdix rm 'build/*'\nperdix rm --cursor reporter", rm},
      {"bridge", bridge::kSummary,
       "perdix bridge push --nats nats://localhost:4222\nperdix bridge pull --nats nats://localhost:4222 'node*/train'",
       run_bridge},
      {"status", "Show the daemon's state; fail if none runs", "perdix status --json", status},
      {"stop", "Stop the daemon", "perdix stop\nperdix stop --force", stop},
      {"__complete", nullptr, "", complete},
      {"__tmux-pick", nullptr, "", tmux_pick},
      {"__tmux-record", nullptr, "", tmux_record},
      {"__tmux-segment", nullptr, "", tmux_segment}};
}

namespace {

constexpr int kWrongUsage = 2;

std::string help() {
  std::string text =
      "Live output from GPUs, AI models and terminal jobs\n"
      "Usage: perdix COMMAND [OPTIONS]\n"
      "       perdix help [COMMAND] | --help | --version\n\nCommands:\n";
  for (const Command& command : all_commands()) {
    if (command.summary == nullptr) continue;
    std::string name = command.name;
    name.resize(std::max<std::size_t>(name.size(), 8), ' ');
    text += "  " + name + "  " + command.summary + '\n';
  }
  return text +
         "\n'perdix COMMAND --help' lists a command's flags.\n"
         "PERDIX_DIR=DIR keeps an instance's socket and history under DIR.\n\n" +
         flags::Example("perdix run -d -n train python train.py\nperdix tail -f train").help();
}

/// On a login node, the stream that is not here is likely to be on another host.
int run_command(const Command& command, Flags& flags) {
  try {
    return command.run(flags);
  } catch (const Error& error) {
    const auto is_unused = [](const Flag& flag) { return flag.kind == flags::Kind::host && !flag.is_given; };
    const std::string message = error.what();
    if (!message.starts_with(streams::kNoMatch) || std::ranges::none_of(flags.declared(), is_unused)) throw;
    std::vector<std::string> others = client::Location::known_hosts();
    std::erase(others, streams::host_name());
    if (others.empty()) throw;
    throw Error(message + "; --host '*' also reads the " + streams::counted(others.size(), "other host") +
                " on this disk");
  }
}

int run(std::vector<std::string> arguments) {
  if (arguments.empty()) {
    std::fputs(help().c_str(), stderr);
    return kWrongUsage;
  }
  const auto is_help = [](const std::string& word) { return word == "help" || word == "-h" || word == "--help"; };
  if (arguments.size() > 1 && is_help(arguments[0])) arguments = {arguments[1], "--help"};
  const std::string& name = arguments.front();
  std::string program = "perdix";
  try {
    if (is_help(name)) throw flags::Answer{help()};
    if (name == "--version" || name == "version") throw flags::Answer{"perdix " PERDIX_VERSION "\n"};
    const Command command = find_command(name);
    program.append(" ").append(command.name);
    Flags flags({.name = program,
                 .summary = command.summary != nullptr ? command.summary : "",
                 .example = flags::Example(command.example),
                 .section = command.name},
                {arguments.begin() + 1, arguments.end()});
    return run_command(command, flags);
  } catch (const flags::Answer& answer) {
    output::print(answer.text);
    return 0;
  } catch (const WrongUsage& error) {
    output::complain(std::string(error.what()) + "; see '" + program + " --help'");
    return kWrongUsage;
  }
}

}  // namespace
}  // namespace perdix::cli

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);
  try {
    return perdix::cli::run({argv + 1, argv + argc});
  } catch (const perdix::output::Interrupted& interruption) {
    // Ends as the signal would have ended it, now that the terminal has been put back.
    std::signal(interruption.signal(), SIG_DFL);
    std::raise(interruption.signal());
    return 128 + interruption.signal();
  } catch (const std::exception& error) {
    perdix::output::complain(error.what());
    return 1;
  }
}
