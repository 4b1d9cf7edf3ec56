#pragma once

#include <map>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "format/format.hpp"
#include "records/frame.hpp"
#include "warps/warp_map.hpp"

namespace perdix::warps {

/// The formats that a stream has defined. Those on one line of one file, as a template's are, share a spot. So do
/// those with no line that have the same text.
class Sites {
 public:
  /// Throws an Error for a definition that is malformed, or one too many.
  void define(const records::Frame& definition);

  /// Of a frame of records. These throw records::Corrupt if its format has not been defined.
  Spot spot_of(const records::Frame& frame) const;
  /// The frame that has to go before it, if any.
  std::string_view definition_of(const records::Frame& frame) const;

  /// Nothing for kNever and kNoSite.
  std::optional<format::Site> site_at(Spot spot) const;

 private:
  struct Defined {
    Spot spot;
    std::string frame;
  };

  const Defined& find(const records::Frame& frame) const;

  std::unordered_map<std::uint64_t, Defined> formats_;
  std::map<std::tuple<std::string, std::uint32_t, std::string>, Spot> spots_;
  std::vector<format::Site> sites_;
};

}  // namespace perdix::warps
