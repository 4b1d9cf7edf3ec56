#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "history/store.hpp"

namespace perdix::feed {

/// All the feeds of one daemon. It knows which of them a change concerns, so that the others cost nothing.
class FollowerIndex {
 public:
  using Id = detail::u64;

  /// One feed's interests, for as long as it lasts.
  class Registration {
   public:
    Registration(FollowerIndex& followers, Id id) : followers_(followers), id_(id) {}
    Registration(const Registration&) = delete;
    Registration& operator=(const Registration&) = delete;
    ~Registration();

    /// Asks for the new and the marked streams whose names begin so.
    void watch_names(std::string_view stem);
    /// Asks for all else that happens in this log.
    void watch_log(detail::u64 producer);
    void leave_log(detail::u64 producer);
    void count(const streams::Gap& gap);

   private:
    FollowerIndex& followers_;
    Id id_;
    std::set<std::string> stems_;
    std::set<detail::u64> logs_;
  };

  struct Missed {
    detail::u64 gaps = 0;
    streams::Count count{};
  };

  /// The share of each feed that has one. Takes the store's lock.
  std::map<Id, history::Store::Changes> share_out(const history::Store& store,
                                                  const history::Store::Changes& changes) const;
  /// The gaps with this reason that all feeds have given so far.
  Missed missed(const std::string& reason) const { return missed_.contains(reason) ? missed_.at(reason) : Missed{}; }

 private:
  std::map<std::string, std::vector<Id>, std::less<>> by_stem_;
  std::unordered_map<detail::u64, std::vector<Id>> by_log_;
  std::map<std::string, Missed> missed_;
};

}  // namespace perdix::feed
