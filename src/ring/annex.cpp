#include "ring/annex.hpp"

#include <cstring>

namespace perdix::ring {

std::optional<std::string_view> AnnexList::at(u32 place) const {
  if (place >= words_.size()) return std::nullopt;
  // Pairs with the release in `put`.
  const u64 size = detail::load_acquire_shared(words_[place]);
  const std::span<u64> rest = words_.subspan(place + 1);
  if (size == 0 || size > rest.size_bytes()) return std::nullopt;
  return std::string_view(reinterpret_cast<const char*>(rest.data()), size);
}

u32 AnnexList::after(u32 place, std::string_view entry) {
  return place + 1 + detail::round_up(entry.size(), sizeof(u64)) / sizeof(u64);
}

bool AnnexList::put(u32 place, std::string_view entry) {
  if (entry.size() >= capacity() || after(place, entry) >= words_.size()) return false;
  std::memcpy(&words_[place + 1], entry.data(), entry.size());
  // A reader that was killed in the middle of a longer entry has left bytes there.
  detail::store_relaxed(words_[after(place, entry)], 0);
  detail::store_release_shared(words_[place], entry.size());
  return true;
}

}  // namespace perdix::ring
