#include <map>

#include "model/scenarios.hpp"
#include "model/seam.hpp"

namespace perdix::model {

std::optional<int> host_order_of(std::string_view function) {
  using namespace detail;
  const std::map<std::string_view, void (*)(u64&)> calls{
      {"load_relaxed", [](u64& word) { load_relaxed(word); }},
      {"load_acquire", [](u64& word) { load_acquire(word); }},
      {"load_acquire_shared", [](u64& word) { load_acquire_shared(word); }},
      {"store_relaxed", [](u64& word) { store_relaxed(word, 1); }},
      {"store_release", [](u64& word) { store_release(word, 1); }},
      {"store_release_shared", [](u64& word) { store_release_shared(word, 1); }},
      {"raise_release", [](u64& word) { raise_release(word, 1); }},
  };
  if (!calls.contains(function)) return std::nullopt;
  u64 word = 0;
  calls.at(function)(word);
  return last_order();
}

}  // namespace perdix::model
