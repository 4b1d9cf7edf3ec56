// Names, numbers and states in few columns.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "overview/entry.hpp"

namespace perdix::overview {

/// How many streams that have ended are shown beside the live ones.
constexpr std::size_t kRecentlyEnded = 20;

int columns_of(std::string_view utf8);

/// At most four columns: `999`, `1.2k`, `55M`.
std::string short_number(double number);

/// A token stream's tokens a second, and its time to the first token, in at most five columns: `3.5`, `1.2k`; `85ms`,
/// `1.2s`. They are `-` while unknown, and for other streams.
constexpr const char* kTokenRateHead = "TOK/S";
constexpr const char* kFirstTokenHead = "TTFT";
std::string token_rate_text(const streams::Info& info);
std::string first_token_text(const streams::Info& info);

/// At most four columns: `7s`, `95m`, `3h`, `12d`.
constexpr const char* kQuietHead = "QUIET";
std::string quiet_text(Time since, Time now);
/// When to show that anew. The times are round ones, so that many streams share them.
Time next_quiet_text(Time since, Time now);

/// As `ls` has it: `live`, `ended`, `lost`, or for a job that has ended, `exit 3` or `killed`.
std::string state_text(const streams::Info& info);
/// The same, but with `done` for status 0 and `failed` for an end with a reason. The `brief` ones take four columns.
std::string state_text(const streams::Info& info, bool brief);

/// Leaves out the middle, since both ends of a name tell it from others.
std::string shortened(std::string_view name, int columns);

/// The length of the groups that all the names are in: 6 for `train/a` and `train/b`.
std::size_t shared_group(std::span<const std::string_view> names);

/// All of the names, as a shell would spell them: `train/rank{0-3,7} eval`.
std::string joined_names(std::vector<std::string_view> names);

/// The same for lines' sources. With `hosts`, each host comes before its streams: `node1 rank{0-3}, node2 rank{4-7}`.
std::string label_of(std::span<const Source* const> sources, bool hosts);

}  // namespace perdix::overview
