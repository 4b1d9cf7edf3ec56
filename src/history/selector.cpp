#include "history/selector.hpp"

#include <algorithm>
#include <span>

#include "streams/name.hpp"

namespace perdix::history {

using streams::Info;
using streams::Pattern;

namespace {

struct Chosen {
  streams::Key key;
  const StreamState* stream;
};

}  // namespace

Selector::Selector(const Store& store, const std::vector<std::string>& patterns, bool exact)
    : store_(store), typed_(patterns) {
  if (typed_.empty()) typed_.emplace_back("**");
  for (const std::string& text : typed_) {
    patterns_.emplace_back(
        text, [&](std::string_view name) { return !patterns.empty() && store.names().contains(name); }, exact);
  }
}

bool Selector::matches(const streams::Definition& definition) const {
  return std::ranges::any_of(patterns_, [&](const Pattern& pattern) {
    return pattern.run().value_or(definition.run) == definition.run && pattern.matches(definition.name);
  });
}

template <class Visit>
bool Selector::any_match(const Pattern& pattern, Visit visit) const {
  const Store::Names& names = store_.names();
  const std::string_view stem = pattern.stem();
  for (auto name = names.lower_bound(stem); name != names.end() && name->first.starts_with(stem); ++name) {
    if (pattern.matches(name->first) && visit(name->second)) return true;
  }
  return false;
}

std::vector<streams::Key> Selector::choose(bool every_run, std::optional<u64> most_ended) const {
  std::vector<Chosen> chosen;
  for (const Pattern& pattern : patterns_) {
    any_match(pattern, [&](const auto& runs) {
      for (const streams::Key key : std::span(runs).last(every_run || pattern.run() ? runs.size() : 1)) {
        const StreamState* stream = store_.find(key);
        if (!pattern.run() || pattern.run() == stream->definition.run) chosen.push_back({key, stream});
      }
      return false;
    });
  }
  if (patterns_.size() > 1) {
    std::ranges::sort(chosen, {}, &Chosen::key);
    chosen.erase(std::ranges::unique(chosen, {}, &Chosen::key).begin(), chosen.end());
  }

  const auto ended = std::ranges::partition(chosen, [](const Chosen& each) { return !each.stream->ending; });
  if (most_ended && ended.size() > *most_ended) {
    const auto surplus = ended.begin() + static_cast<std::ptrdiff_t>(*most_ended);
    std::ranges::nth_element(ended, surplus, std::greater(), [](const Chosen& each) { return each.stream->updated; });
    chosen.erase(surplus, chosen.end());
  }
  std::ranges::sort(chosen, [](const Chosen& left, const Chosen& right) {
    const streams::Definition& a = left.stream->definition;
    const streams::Definition& b = right.stream->definition;
    return a.name == b.name ? a.run < b.run : streams::natural_less(a.name, b.name);
  });
  std::vector<streams::Key> keys(chosen.size());
  std::ranges::transform(chosen, keys.begin(), &Chosen::key);
  return keys;
}

std::vector<Info> Selector::select(bool every_run, std::optional<u64> most_ended) const {
  std::vector<Info> chosen;
  for (const streams::Key key : choose(every_run, most_ended)) chosen.push_back(store_.info(key));
  return chosen;
}

std::vector<streams::Key> Selector::opened_since(u64 time) const {
  std::vector<streams::Key> keys;
  for (const Pattern& pattern : patterns_) {
    any_match(pattern, [&](const auto& runs) {
      std::ranges::copy_if(runs, std::back_inserter(keys),
                           [&](streams::Key key) { return store_.find(key)->definition.opened >= time; });
      return false;
    });
  }
  return keys;
}

void Selector::require_matches() const {
  for (std::size_t i = 0; i < patterns_.size(); ++i) {
    const std::optional<unsigned> run = patterns_[i].run();
    const auto is_wanted = [&](streams::Key key) { return !run || store_.find(key)->definition.run == run; };
    if (any_match(patterns_[i], [&](const auto& runs) { return std::ranges::any_of(runs, is_wanted); })) continue;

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
  streams::refuse_several(std::to_string(chosen.size()) + " streams match", {chosen[0].title(), chosen[1].title()});
}

std::vector<streams::Key> Selector::removable() const {
  require_matches();
  const auto refuse = [](const Info& info) {
    const char* remedy = info.definition.job != streams::Job::none ? ", or end it with 'perdix kill'" : "";
    if (info.definition.imported) remedy = ", or if its host is gone for good, give its whole name";
    throw Error(streams::quoted(info.title()) + " is live; wait for it to end" + remedy);
  };
  const std::vector<Info> chosen = select(true, std::nullopt);
  std::vector<streams::Key> keys;
  for (const Info& info : chosen) {
    const auto names_it = [&](const Pattern& pattern) { return pattern.is(info.definition.name); };
    const bool is_named = std::ranges::any_of(patterns_, names_it);
    if (!info.ending && is_named && !info.definition.imported) refuse(info);
    if (info.ending || is_named) keys.push_back(info.key);
  }
  if (keys.empty()) refuse(chosen.front());
  return keys;
}

}  // namespace perdix::history
