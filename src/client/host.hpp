#pragma once

#include <memory>
#include <string>

#include "client/pulse.hpp"
#include "os/files.hpp"
#include "streams/pattern.hpp"

namespace perdix::history {
class Store;
}

namespace perdix::client {

using streams::Patterns;

/// One host's history, and how its streams are shown.
struct Host {
  /// The patterns, and those that start with the prefix once more without it.
  Patterns local(const Patterns& patterns) const;
  streams::Info shown(streams::Info info) const;
  streams::Key shown(streams::Key key) const { return {key.producer + shift, key.stream}; }
  streams::Key local(streams::Key key) const { return {key.producer - shift, key.stream}; }

  std::string name;
  os::Path history;
  std::string prefix;
  detail::u64 shift = 0;  // Added to producers' ids, so that keys differ even between copies of one history.
  std::shared_ptr<const history::Store> store;  // Null for the daemon's.
  Pulse pulse;
};

}  // namespace perdix::client
