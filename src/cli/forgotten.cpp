#include "cli/forgotten.hpp"

#include "cli/output.hpp"
#include "history/departures.hpp"
#include "protocol/instance.hpp"

namespace perdix::cli {
namespace {

void tell_of_history(const os::Path& history, const Patterns& texts, const std::string& prefix) {
  std::vector<streams::Pattern> patterns;
  for (const std::string& text : texts.empty() ? Patterns{"**"} : texts) {
    patterns.emplace_back(text, [](std::string_view /*name*/) { return false; });
  }
  std::erase_if(patterns, [](const streams::Pattern& pattern) { return pattern.run().has_value(); });
  const history::Tally tally = history::read_departures(history).expired(patterns);
  if (tally.streams == 0) return;
  complain(prefix + (tally.is_exact ? "" : "up to ") + streams::counted(tally.streams, "older stream") +
           " no longer listed: " + streams::counted(tally.stored.records, "record") + " (" +
           streams::counted(tally.stored.bytes, "byte") + ") expired");
}

}  // namespace

void tell_of_forgotten_streams(const Patterns& patterns, const Archive* archive) {
  if (archive == nullptr) {
    tell_of_history(protocol::Instance::from_environment().history(), patterns, "");
    return;
  }
  for (const Archive::Host& host : archive->hosts()) {
    tell_of_history(host.store.root(), host.local(patterns), host.prefix.empty() ? "" : host.prefix + ": ");
  }
}

}  // namespace perdix::cli
