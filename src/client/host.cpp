#include "client/host.hpp"

namespace perdix::client {

Patterns Host::local(const Patterns& patterns) const {
  Patterns all = patterns;
  for (const std::string& pattern : patterns) {
    if (prefix.empty()) break;
    if (pattern == prefix || pattern + '/' == prefix) {
      all.emplace_back("**");
    } else if (pattern.starts_with(prefix)) {
      all.push_back(pattern.substr(prefix.size()));
    }
  }
  return all;
}

streams::Info Host::shown(streams::Info info) const {
  info.definition.name.insert(0, prefix);
  info.key = shown(info.key);
  info.read_from = name;
  if (!info.ending) info.silent_since = pulse.silent_since();
  return info;
}

}  // namespace perdix::client
