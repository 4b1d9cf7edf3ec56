#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include "format/format.hpp"
#include "records/frame.hpp"

namespace perdix::records {

struct ParsedFormat {
  std::string definition;
  format::Format format;
};

/// The formats that a reader of history has met lately: more than one chunk can define, and yet boundedly many.
class RecentFormats {
 public:
  /// Throws Corrupt.
  static std::shared_ptr<const ParsedFormat> parse(std::string_view definition);

  /// Throws Corrupt.
  void define(u64 id, std::string_view definition);
  /// Null if it has not been defined.
  std::shared_ptr<const ParsedFormat> find(u64 id) const;

 private:
  using ById = std::unordered_map<u64, std::shared_ptr<const ParsedFormat>>;

  ById newer_;
  ById older_;
  std::size_t newer_bytes_ = 0;
};

}  // namespace perdix::records
