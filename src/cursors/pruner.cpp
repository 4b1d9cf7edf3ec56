#include "cursors/pruner.hpp"

namespace perdix::cursors {

void Pruner::add(const Places& places, const streams::Info& stream) {
  if (stream.definition.opened < places.began) older_.insert(stream.key);
  if (!scope_.only_name) return;
  if (scope_.only_name->empty()) scope_.only_name = stream.definition.name;
  if (scope_.only_name != stream.definition.name) is_in_scope_ = false;
}

void Pruner::retire(const std::vector<streams::Key>& keys) {
  for (const streams::Key key : keys) {
    if (older_.erase(key) == 0 && is_in_scope_) retired_.push_back(key);
  }
}

void Pruner::prune(Places& places) {
  // While history still lists a stream as departed, its place may be all that says that it has been read.
  for (; removed_.size() > departures_; removed_.pop_front()) {
    const auto place = places.by_key.find(removed_.front());
    if (place != places.by_key.end() && place->second.is_spent()) places.by_key.erase(place);
  }
  if (retired_.empty() || !is_in_scope_) return;
  places.cover(scope_, reached_);
  std::erase_if(retired_, [&places](streams::Key key) {
    const auto place = places.by_key.find(key);
    if (place == places.by_key.end()) return true;
    if (!place->second.is_spent()) return false;
    places.by_key.erase(place);
    return true;
  });
}

}  // namespace perdix::cursors
