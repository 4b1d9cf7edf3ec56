#include "history/selector.hpp"

#include <algorithm>

#include "streams/name.hpp"

namespace perdix::history {

using streams::Info;
using streams::Pattern;

Selector::Selector(const Store& store, const std::vector<std::string>& patterns) : store_(store), typed_(patterns) {
  if (typed_.empty()) typed_.emplace_back("**");
  for (const std::string& text : typed_) {
    patterns_.emplace_back(text,
                           [&](std::string_view name) { return !patterns.empty() && store.names().contains(name); });
  }
}

bool Selector::matches(const streams::Definition& definition) const {
  return std::ranges::any_of(patterns_, [&](const Pattern& pattern) {
    return pattern.run().value_or(definition.run) == definition.run && pattern.matches(definition.name);
  });
}

std::vector<Info> Selector::select(bool every_run, std::optional<u64> most_ended) const {
  std::vector<Info> chosen;
  for (const auto& [name, runs] : store_.names()) {
    std::vector<std::optional<unsigned>> wanted;
    for (const Pattern& pattern : patterns_) {
      if (pattern.matches(name)) wanted.push_back(pattern.run());
    }
    if (wanted.empty()) continue;
    for (const streams::Key key : runs) {
      const auto wants = [&](std::optional<unsigned> run) {
        return run ? *run == store_.find(key)->definition.run : every_run || key == runs.back();
      };
      if (std::ranges::any_of(wanted, wants)) chosen.push_back(store_.info(key));
    }
  }

  const auto ended = std::ranges::partition(chosen, [](const Info& info) { return !info.ending; });
  if (most_ended && ended.size() > *most_ended) {
    std::ranges::sort(ended, std::greater(), &Info::updated);
    chosen.resize(chosen.size() - ended.size() + *most_ended);
  }
  std::ranges::sort(chosen, [](const Info& a, const Info& b) {
    if (a.definition.name == b.definition.name) return a.definition.run < b.definition.run;
    return streams::natural_less(a.definition.name, b.definition.name);
  });
  return chosen;
}

bool Selector::chooses(const Pattern& pattern, const std::string& name, const std::vector<streams::Key>& runs) const {
  const auto is_wanted = [&](streams::Key key) { return store_.find(key)->definition.run == pattern.run(); };
  return pattern.matches(name) && (!pattern.run() || std::ranges::any_of(runs, is_wanted));
}

void Selector::require_matches() const {
  for (std::size_t i = 0; i < patterns_.size(); ++i) {
    const auto is_chosen = [&](const auto& entry) { return chooses(patterns_[i], entry.first, entry.second); };
    if (std::ranges::any_of(store_.names(), is_chosen)) continue;

    std::vector<std::string_view> names;
    for (const auto& [name, runs] : store_.names()) names.push_back(name);
    const auto nearest = streams::nearest_name(typed_[i], names);
    throw Error("no stream matches " + streams::quoted(typed_[i]) +
                (nearest ? " (did you mean " + streams::quoted(*nearest) + "?)" : "; 'perdix ls -a' lists them"));
  }
}

Info Selector::only() const {
  require_matches();
  const std::vector<Info> chosen = select(false, std::nullopt);
  if (chosen.size() == 1) return chosen.front();
  for (const Info& info : chosen) {
    if (patterns_.size() == 1 && patterns_.front().is(info.definition.name)) return info;
  }
  throw Error(std::to_string(chosen.size()) + " streams match, among them " + streams::quoted(chosen[0].title()) +
              " and " + streams::quoted(chosen[1].title()) + "; name just one");
}

std::vector<streams::Key> Selector::removable() const {
  require_matches();
  const auto refuse = [](const Info& info) {
    throw Error(streams::quoted(info.title()) + " is live; wait for it to end" +
                (info.definition.job != streams::Job::none ? ", or end it with 'perdix kill'" : ""));
  };
  const std::vector<Info> chosen = select(true, std::nullopt);
  std::vector<streams::Key> keys;
  for (const Info& info : chosen) {
    const auto names_it = [&](const Pattern& pattern) { return pattern.is(info.definition.name); };
    if (!info.ending && std::ranges::any_of(patterns_, names_it)) refuse(info);
    if (info.ending) keys.push_back(info.key);
  }
  if (keys.empty()) refuse(chosen.front());
  return keys;
}

}  // namespace perdix::history
