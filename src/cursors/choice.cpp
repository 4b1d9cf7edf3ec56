#include "cursors/choice.hpp"

#include <perdix/error.hpp>

#include <algorithm>
#include <utility>

#include "streams/pattern.hpp"

namespace perdix::cursors {
namespace {

using streams::Info;
using streams::Key;
using streams::Pattern;

/// Users' patterns, which may name streams that are gone.
class Wanted {
 public:
  Wanted(const std::vector<std::string>& texts, const std::set<std::string, std::less<>>& names) : scope_{texts} {
    for (const std::string& text : texts) {
      patterns_.emplace_back(text, [&](std::string_view name) {
        // Other text means the same whether it is a name or not.
        const bool matters = name.find_first_of("*@") != std::string_view::npos || name.ends_with('/');
        if (matters && names.contains(name)) scope_.literals.emplace_back(name);
        return names.contains(name);
      });
    }
  }

  const Scope& scope() const { return scope_; }

  /// A pattern that picks no runs takes this one only `if_unnumbered`.
  bool takes(const streams::Definition& stream, bool if_unnumbered, u32 newest = 0) const {
    return std::ranges::any_of(patterns_, [&](const Pattern& pattern) {
      return (pattern.picks_runs() ? pattern.takes_run(stream.run, newest) : if_unnumbered) &&
             pattern.matches(stream.name);
    });
  }

  bool spells(std::string_view name) const {
    return std::ranges::any_of(patterns_, [&](const Pattern& pattern) { return pattern.is(name); });
  }

 private:
  Scope scope_;
  std::vector<Pattern> patterns_;
};

/// Tells which streams a scope stands for, if they have no place.
class Coverage {
 public:
  Coverage(const std::map<Scope, u64>& covered, u64 began) : began_(began) {
    for (const auto& [scope, before] : covered) {
      parts_.push_back(
          {Wanted(scope.patterns, {scope.literals.begin(), scope.literals.end()}), scope.only_name, before});
    }
  }

  bool has(const streams::Definition& stream) const {
    return stream.opened >= began_ && std::ranges::any_of(parts_, [&](const Part& part) {
             return stream.opened < part.before && (!part.only_name || part.only_name == stream.name) &&
                    part.wanted.takes(stream, true);
           });
  }

 private:
  struct Part {
    Wanted wanted;
    std::optional<std::string> only_name;
    u64 before;
  };

  u64 began_;
  std::vector<Part> parts_;
};

u64 next_opening(const std::vector<Info>& streams) {
  u64 next = 0;
  for (const Info& info : streams) next = std::max(next, info.definition.opened + 1);
  return next;
}

/// The streams that are gone with something unread. Drops the places in others that nothing will bring up again.
std::vector<Vanished> find_vanished(Places& places, const Inventory& inventory, const Coverage& read_before,
                                    std::vector<std::string>& warnings) {
  std::set<Key> accounted;
  for (const Info& info : inventory.streams) accounted.insert(info.key);
  std::vector<Vanished> vanished;
  u64 nameless = 0;
  for (Info info : inventory.departed) {
    if (!accounted.insert(info.key).second) continue;
    const auto place = places.by_key.find(info.key);
    const bool is_known = place != places.by_key.end();
    if (is_known ? place->second.ended : info.definition.opened < places.began) continue;
    if (info.definition.name.empty() && !is_known) {
      ++nameless;
      places.by_key[info.key] = {.ended = true};  // So that it is told once.
      continue;
    }
    if (!is_known && read_before.has(info.definition)) continue;
    if (is_known) info.definition.name = place->second.name;
    const Count read = is_known ? place->second.position.before + place->second.passed : Count{};
    const bool is_counted = read.records <= info.stored.records && read.bytes <= info.stored.bytes;
    vanished.push_back({info, {"expired", is_counted ? info.stored - read : Count{}, is_counted}});
  }
  if (nameless != 0) {
    warnings.push_back("'perdix rm' has taken " + streams::counted(nameless, "stream") +
                       " in which the cursor had no place");
  }
  std::erase_if(places.by_key, [&](const auto& each) { return each.second.ended && !accounted.contains(each.first); });
  for (const auto& [key, place] : places.by_key) {
    if (accounted.contains(key)) continue;
    vanished.push_back({{.key = key, .definition = {place.name, place.run}}, {"expired", {}, false}});
  }
  return vanished;
}

/// Returns that name, or an empty one if there is none.
std::string keep_one_name(Choice& choice, const Wanted& wanted) {
  std::set<std::string> names;
  for (const Info& info : choice.streams) names.insert(info.definition.name);
  for (const Vanished& each : choice.vanished) names.insert(each.info.definition.name);
  if (names.size() <= 1) return names.empty() ? "" : *names.begin();
  const auto spelt = std::ranges::find_if(names, [&](const std::string& name) { return wanted.spells(name); });
  if (spelt == names.end()) {
    streams::refuse_several(std::to_string(names.size()) + " streams match",
                            {*names.begin(), *std::next(names.begin())});
  }
  std::erase_if(choice.streams, [&](const Info& info) { return info.definition.name != *spelt; });
  std::erase_if(choice.vanished, [&](const Vanished& each) { return each.info.definition.name != *spelt; });
  return *spelt;
}

/// Lets the choice's scope stand for the streams that have been read to their ends, but for the latest.
void drop_spent(Places& places, const Inventory& inventory, Choice& choice) {
  const Coverage coverage({{choice.scope, choice.since}}, places.began);
  std::vector<std::pair<u64, Key>> spent;
  for (const Info& info : inventory.streams) {
    const auto place = places.by_key.find(info.key);
    if (place == places.by_key.end() || !place->second.is_spent() || !coverage.has(info.definition)) continue;
    spent.emplace_back(info.updated, info.key);
  }
  if (spent.size() <= kSpentKept) return;
  std::ranges::sort(spent);
  spent.resize(spent.size() - kSpentKept);
  for (const auto& [updated, key] : spent) places.by_key.erase(key);
  std::erase_if(choice.streams, [&](const Info& info) { return !places.by_key.contains(info.key); });
  places.cover(choice.scope, choice.since);
}

}  // namespace

Choice choose(Places& places, const Inventory& inventory, const std::vector<std::string>& patterns, bool single) {
  Choice choice{.since = next_opening(inventory.streams)};
  const u64 now = std::max({choice.since, next_opening(inventory.departed), inventory.forgotten});
  if (!std::exchange(places.has_begun, true)) places.began = places.looked = now;
  if (inventory.forgotten > places.looked) {
    choice.warnings.emplace_back("more streams have come and gone since the cursor was last used than can be named");
  }
  places.looked = std::max(places.looked, now);

  const Coverage read_before(places.covered, places.began);
  std::vector<Vanished> vanished = find_vanished(places, inventory, read_before, choice.warnings);
  std::set<std::string, std::less<>> names;
  std::map<std::string, u32> newest;
  for (const Info& info : inventory.streams) {
    names.insert(info.definition.name);
    newest[info.definition.name] = std::max(newest[info.definition.name], info.definition.run);
  }
  for (const Vanished& each : vanished) names.insert(each.info.definition.name);
  const Wanted wanted(patterns, names);

  std::size_t strays = 0;
  for (Vanished& each : vanished) {
    const Key key = each.info.key;
    if (wanted.takes(each.info.definition, true, newest[each.info.definition.name])) {
      choice.vanished.push_back(std::move(each));
    } else if (places.by_key.contains(key) && ++strays > kMaxStrays) {
      choice.warnings.push_back(each.info.title() + ": " + describe(each.gap));
      places.by_key[key] = {.ended = true};
    }
  }
  for (const Info& info : inventory.streams) {
    const auto place = places.by_key.find(info.key);
    if (place == places.by_key.end() && read_before.has(info.definition)) continue;
    const bool is_due = place != places.by_key.end() ? !place->second.ended : info.definition.opened >= places.began;
    if (wanted.takes(info.definition, is_due || !info.superseded, newest[info.definition.name]))
      choice.streams.push_back(info);
  }
  choice.scope = wanted.scope();
  if (single) choice.scope.only_name = keep_one_name(choice, wanted);

  const auto give_place = [&](const Info& info) {
    return places.by_key.try_emplace(info.key, Place{info.definition.name, info.definition.run}).second;
  };
  for (const Vanished& each : choice.vanished) give_place(each.info);
  for (const Info& info : choice.streams) {
    if (give_place(info) && info.definition.opened < places.began) choice.backlog.insert(info.key);
  }
  drop_spent(places, inventory, choice);
  return choice;
}

}  // namespace perdix::cursors
