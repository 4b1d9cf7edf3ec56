// Which command a word means, also where it is misspelt or comes from tmux, docker or a shell.
#include <algorithm>
#include <array>

#include "cli/commands.hpp"
#include "flags/slips.hpp"
#include "output/output.hpp"
#include "streams/name.hpp"

namespace perdix::cli {
namespace {

struct Borrowed {
  std::string_view ours;
  std::array<std::string_view, 8> theirs;
};

// These only show things, and can mean nothing else, so they run.
constexpr std::array<Borrowed, 3> kSynonyms{{{"cat", {"logs", "log"}},
                                             {"ls", {"ps", "list", "jobs", "list-sessions"}},
                                             {"attach", {"a", "at", "attach-session"}}}};

// These change things, or take other arguments than ours do, so they are only answered.
constexpr std::array<Borrowed, 13> kRelatives{{
    {"run", {"exec", "start", "new", "new-session", "spawn", "launch", "create", "submit"}},
    {"kill", {"kill-session", "cancel", "terminate", "signal", "abort"}},
    {"rm", {"remove", "delete", "del", "prune", "clean", "clear"}},
    {"send", {"send-keys", "type", "input", "paste"}},
    {"grep", {"search", "find", "rg"}},
    {"attach", {"watch", "top", "open", "connect", "view", "fg", "resume", "less"}},
    {"tail -f", {"follow"}},
    {"cat", {"show", "print", "read", "head", "dump", "history"}},
    {"cat --screen", {"capture-pane", "screen"}},
    {"pipe", {"tee", "write", "record"}},
    {"stop", {"kill-server", "shutdown", "quit", "exit"}},
    {"status", {"info", "stats"}},
    {"--version", {"-v", "-V"}},
}};

template <std::size_t kSize>
std::optional<std::string> ours_for(const std::string& typed, const std::array<Borrowed, kSize>& table) {
  for (const auto& [ours, theirs] : table) {
    if (!typed.empty() && std::ranges::count(theirs, typed) != 0) return std::string(ours);
  }
  return std::nullopt;
}

std::optional<std::string> meant_command(const std::string& typed, const std::vector<Command>& commands) {
  if (std::optional<std::string> ours = ours_for(typed, kRelatives)) return ours;
  std::vector<std::string_view> words;
  for (const Command& command : commands) {
    if (command.summary != nullptr) words.emplace_back(command.name);
  }
  words.insert(words.end(), {"help", "version", "logs", "list"});
  const std::string_view word = std::string_view(typed).substr(std::min(typed.size(), typed.find_first_not_of('-')));
  const std::optional<std::string> meant = word.size() > 1 ? flags::meant_word(word, words) : std::nullopt;
  return meant ? ours_for(*meant, kSynonyms).value_or(*meant) : meant;
}

}  // namespace

Command find_command(const std::string& typed) {
  const std::vector<Command> commands = all_commands();
  const std::string name = ours_for(typed, kSynonyms).value_or(typed);
  if (const auto command = std::ranges::find(commands, name, &Command::name); command != commands.end()) {
    if (name != typed) output::complain("taking '" + typed + "' for 'perdix " + name + "'");
    return *command;
  }
  const std::string finding = streams::quoted(typed) + " is not a command";
  if (typed == "detach") throw WrongUsage(finding + " (Ctrl-\\ detaches, and 'perdix run -d' starts a job detached)");
  if (const auto meant = meant_command(typed, commands)) {
    throw WrongUsage(finding + " (did you mean 'perdix " + *meant + "'?)");
  }
  throw WrongUsage(typed.starts_with('-') ? finding + " (flags come after the command)" : finding);
}

}  // namespace perdix::cli
