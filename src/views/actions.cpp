#include "views/actions.hpp"

#include <array>

#include "client/location.hpp"
#include "os/process.hpp"
#include "streams/name.hpp"
#include "text/sanitizer.hpp"

namespace perdix::views {
namespace {

constexpr std::chrono::seconds kTimeToName{2};

/// `NAME@2`, unless another stream is called just that.
std::string pattern_for(const streams::Info& stream) {
  for (const std::string& pattern : {overview::name_of_run(stream), stream.definition.name}) {
    const std::vector<streams::Info> found =
        client::Location().list({.patterns = {pattern}, .every_run = true, .exact = true}, kTimeToName);
    if (found.size() == 1 && found[0].key == stream.key) return pattern;
  }
  throw Error("no name stands for that run of " + streams::quoted(stream.definition.name) + " alone; see perdix ls -a");
}

}  // namespace

void Actions::start(const overview::Overview::Action& action) {
  const bool kills = action.kind == overview::Overview::Action::Kind::kill;
  os::Pipe pipe = os::make_pipe();
  // This is the running program even after an upgrade has replaced its file.
  const pid_t process =
      os::spawn({.arguments = {"/proc/self/exe", kills ? "kill" : "rm", "--", pattern_for(action.stream)},
                 .errors = pipe.writing.get(),
                 .has_own_group = true});
  running_.push_back({process, std::move(pipe.reading), "", (kills ? "killed " : "removed ") + action.stream.title()});
}

std::optional<std::string> Actions::take_outcome() {
  for (auto each = running_.begin(); each != running_.end(); ++each) {
    if (!os::wait_for(each->errors.get(), POLLIN, std::chrono::seconds(0))) continue;
    std::array<char, 1024> buffer{};
    const std::string_view piece = os::read_some(each->errors.get(), buffer, "a command's errors");
    each->said += piece;
    if (!piece.empty()) continue;
    const int status = os::wait_for_exit(each->process).value_or(0);
    std::string outcome = each->said.substr(0, each->said.find('\n'));
    if (outcome.empty()) outcome = status == 0 ? each->success : "it failed with status " + std::to_string(status);
    running_.erase(each);
    return text::printable(outcome);
  }
  return std::nullopt;
}

void Actions::add_waiting(std::vector<pollfd>& events) const {
  for (const Running& each : running_) events.push_back({each.errors.get(), POLLIN, 0});
}

}  // namespace perdix::views
