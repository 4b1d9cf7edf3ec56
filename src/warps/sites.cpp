#include "warps/sites.hpp"

namespace perdix::warps {
namespace {

constexpr Spot kFirstSite = kNoSite + 1;
constexpr std::size_t kMaxFormats = 60'000;

}  // namespace

void Sites::define(const records::Frame& definition) {
  const std::uint64_t id = definition.format().id;
  if (formats_.contains(id)) return;
  if (formats_.size() == kMaxFormats) throw Error("the stream has more than 60,000 formats, too many to tell apart");
  const format::Site site = format::Format::parse(definition.only_record()).site();
  const auto [known, is_new] = spots_.try_emplace({site.file, site.line, site.format}, kFirstSite + sites_.size());
  if (is_new) sites_.push_back(site);
  formats_.emplace(id, Defined{known->second, std::string(definition.bytes())});
}

const Sites::Defined& Sites::find(const records::Frame& frame) const {
  const auto found = formats_.find(frame.format().id);
  if (found == formats_.end()) throw records::Corrupt("a frame's format has not been defined");
  return found->second;
}

Spot Sites::spot_of(const records::Frame& frame) const {
  return frame.has(detail::kHasFormat) ? find(frame).spot : kNoSite;
}

std::string_view Sites::definition_of(const records::Frame& frame) const {
  return frame.has(detail::kHasFormat) ? std::string_view(find(frame).frame) : "";
}

std::optional<format::Site> Sites::site_at(Spot spot) const {
  return spot < kFirstSite ? std::nullopt : std::optional(sites_.at(spot - kFirstSite));
}

}  // namespace perdix::warps
