#pragma once

#include <span>
#include <string>
#include <variant>
#include <vector>

namespace perdix::bench {

struct Options {
  bool quick = false;
  bool json = false;
  bool check = false;
  std::string model = "openai-community/gpt2";
  std::vector<std::string> groups;  // Empty for all.
};

struct Choice {
  std::string name;
  std::string description;
};

/// The options, or the status to exit with once help or a complaint has been printed.
std::variant<Options, int> parse_options(int count, const char* const* arguments, std::span<const Choice> groups);

}  // namespace perdix::bench
