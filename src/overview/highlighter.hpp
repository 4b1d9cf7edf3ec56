#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "overview/entry.hpp"
#include "text/regex.hpp"

namespace perdix::overview {

using Matches = std::vector<text::Regex::Match>;

/// Finds the usual words for errors and warnings, and users' own patterns.
class Highlighter {
 public:
  explicit Highlighter(std::vector<text::Regex> own = {});

  Concern concern(std::string_view text, Level level) const;
  /// Where `text` gives reason for this concern.
  Matches find(std::string_view text, Concern concern) const;

 private:
  text::Regex errors_;
  text::Regex warnings_;
  std::vector<text::Regex> own_;
};

/// What a user types to filter or search: a regular expression, or plain text if it is not one. Without a capital it
/// ignores case. An empty one matches everything, and highlights nothing.
class Query {
 public:
  Query() = default;
  explicit Query(std::string typed);

  const std::string& typed() const { return typed_; }
  bool empty() const { return !regex_; }
  bool matches(std::string_view text) const { return !regex_ || regex_->find(text); }
  Matches find(std::string_view text) const;

 private:
  std::string typed_;
  std::optional<text::Regex> regex_;
};

}  // namespace perdix::overview
