#include "cursors/choice.hpp"

#include <perdix/error.hpp>

#include <algorithm>
#include <utility>

#include "streams/name.hpp"
#include "streams/pattern.hpp"

namespace perdix::cursors {
namespace {

using streams::Info;
using streams::Key;
using streams::Pattern;

/// Users' patterns, which may name streams that are gone.
class Wish {
 public:
  Wish(const std::vector<std::string>& texts, const std::set<std::string, std::less<>>& names) {
    for (const std::string& text : texts) {
      patterns_.emplace_back(text, [&](std::string_view name) { return names.contains(name); });
    }
  }

  /// A pattern that names no run takes this one only `if_unnumbered`.
  bool takes(const streams::Definition& stream, bool if_unnumbered) const {
    return std::ranges::any_of(patterns_, [&](const Pattern& pattern) {
      return (pattern.run() ? pattern.run() == stream.run : if_unnumbered) && pattern.matches(stream.name);
    });
  }

  bool spells(std::string_view name) const {
    return std::ranges::any_of(patterns_, [&](const Pattern& pattern) { return pattern.is(name); });
  }

 private:
  std::vector<Pattern> patterns_;
};

u64 next_opening(const std::vector<Info>& streams) {
  u64 next = 0;
  for (const Info& info : streams) next = std::max(next, info.definition.opened + 1);
  return next;
}

/// The streams that are gone with something unread. Drops the places in others that nothing will bring up again.
std::vector<Vanished> find_vanished(Places& places, const Inventory& inventory, std::vector<std::string>& warnings) {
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
    if (is_known) info.definition.name = place->second.name;
    const Count read = is_known ? place->second.position.before + place->second.passed : Count{};
    const bool is_counted = read.records <= info.stored.records && read.bytes <= info.stored.bytes;
    vanished.push_back({info, {"expired", is_counted ? info.stored - read : Count{}, is_counted}});
  }
  if (nameless != 0)
    warnings.push_back(streams::counted(nameless, "stream") +
                       " came and went by 'perdix rm' since the cursor was last used");
  std::erase_if(places.by_key, [&](const auto& each) { return each.second.ended && !accounted.contains(each.first); });
  for (const auto& [key, place] : places.by_key) {
    if (accounted.contains(key)) continue;
    vanished.push_back({{.key = key, .definition = {place.name, place.run}}, {"expired", {}, false}});
  }
  return vanished;
}

void keep_one_name(Choice& choice, const Wish& wish) {
  std::set<std::string> names;
  for (const Info& info : choice.streams) names.insert(info.definition.name);
  for (const Vanished& each : choice.vanished) names.insert(each.info.definition.name);
  if (names.size() <= 1) return;
  const auto spelt = std::ranges::find_if(names, [&](const std::string& name) { return wish.spells(name); });
  if (spelt == names.end()) {
    streams::refuse_several(std::to_string(names.size()) + " streams match",
                            {*names.begin(), *std::next(names.begin())});
  }
  std::erase_if(choice.streams, [&](const Info& info) { return info.definition.name != *spelt; });
  std::erase_if(choice.vanished, [&](const Vanished& each) { return each.info.definition.name != *spelt; });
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

  std::vector<Vanished> vanished = find_vanished(places, inventory, choice.warnings);
  std::set<std::string, std::less<>> names;
  for (const Info& info : inventory.streams) names.insert(info.definition.name);
  for (const Vanished& each : vanished) names.insert(each.info.definition.name);
  const Wish wish(patterns, names);

  std::size_t strays = 0;
  for (Vanished& each : vanished) {
    const Key key = each.info.key;
    if (wish.takes(each.info.definition, true)) {
      choice.vanished.push_back(std::move(each));
    } else if (places.by_key.contains(key) && ++strays > kMostStrays) {
      choice.warnings.push_back(each.info.title() + ": " + describe(each.gap));
      places.by_key[key] = {.ended = true};
    }
  }
  for (const Info& info : inventory.streams) {
    const auto place = places.by_key.find(info.key);
    const bool is_due = place != places.by_key.end() ? !place->second.ended : info.definition.opened >= places.began;
    if (wish.takes(info.definition, is_due || !info.superseded)) choice.streams.push_back(info);
  }
  if (single) keep_one_name(choice, wish);

  const auto give_place = [&](const Info& info) {
    return places.by_key.try_emplace(info.key, Place{info.definition.name, info.definition.run}).second;
  };
  for (const Vanished& each : choice.vanished) give_place(each.info);
  for (const Info& info : choice.streams) {
    if (give_place(info) && info.definition.opened < places.began) choice.backlog.insert(info.key);
  }
  return choice;
}

}  // namespace perdix::cursors
