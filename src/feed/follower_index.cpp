#include "feed/follower_index.hpp"

namespace perdix::feed {
namespace {

template <class Index, class Key>
void leave(Index& index, const Key& key, FollowerIndex::Id id) {
  const auto found = index.find(key);
  std::erase(found->second, id);
  if (found->second.empty()) index.erase(found);
}

template <class Index, class Key>
const std::vector<FollowerIndex::Id>& followers_at(const Index& index, const Key& key) {
  static const std::vector<FollowerIndex::Id> none;
  const auto found = index.find(key);
  return found == index.end() ? none : found->second;
}

}  // namespace

FollowerIndex::Registration::~Registration() {
  for (const std::string& stem : stems_) leave(followers_.by_stem_, stem, id_);
  for (const detail::u64 producer : logs_) leave(followers_.by_log_, producer, id_);
}

void FollowerIndex::Registration::watch_names(std::string_view stem) {
  if (stems_.emplace(stem).second) followers_.by_stem_[std::string(stem)].push_back(id_);
}

void FollowerIndex::Registration::watch_log(detail::u64 producer) {
  if (logs_.insert(producer).second) followers_.by_log_[producer].push_back(id_);
}

void FollowerIndex::Registration::leave_log(detail::u64 producer) {
  if (logs_.erase(producer) != 0) leave(followers_.by_log_, producer, id_);
}

void FollowerIndex::Registration::count(const streams::Gap& gap) {
  Missed& missed = followers_.missed_[gap.reason];
  ++missed.gaps;
  missed.count = missed.count + gap.missing;
}

std::map<FollowerIndex::Id, history::Store::Changes> FollowerIndex::share_out(
    const history::Store& store, const history::Store::Changes& changes) const {
  // A feed that takes up a new stream reads its present state, and so needs none of the other changes to it.
  std::map<Id, history::Store::Changes> shares;
  for (const detail::u64 producer : changes.logs) {
    for (const Id id : followers_at(by_log_, producer)) {
      std::set<detail::u64>& logs = shares[id].logs;
      logs.insert(logs.end(), producer);
    }
  }
  for (const streams::Key key : changes.marked) {
    for (const Id id : followers_at(by_log_, key.producer)) shares[id].marked.insert(key);
  }
  for (const streams::Key key : changes.ended) {
    for (const Id id : followers_at(by_log_, key.producer)) shares[id].ended.push_back(key);
  }
  for (const streams::Key key : changes.gone) {
    for (const Id id : followers_at(by_log_, key.producer)) shares[id].gone.push_back(key);
  }
  if (by_stem_.empty()) return shares;
  const auto for_each_watcher = [&](streams::Key key, const auto& give) {
    auto held = store.lock();
    const history::StreamState* stream = store.find(key);
    if (stream == nullptr) return;
    const std::string name = stream->name();
    held.unlock();
    for (std::size_t length = 0; length <= name.size(); ++length) {
      for (const Id id : followers_at(by_stem_, std::string_view(name).substr(0, length))) give(shares[id]);
    }
  };
  for (const streams::Key key : changes.named)
    for_each_watcher(key, [key](auto& share) { share.named.push_back(key); });
  for (const streams::Key key : changes.marked) for_each_watcher(key, [key](auto& share) { share.marked.insert(key); });
  return shares;
}

}  // namespace perdix::feed
