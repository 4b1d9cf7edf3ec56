#pragma once

#include <string>
#include <vector>

#include "overview/wording.hpp"
#include "protocol/channel.hpp"

namespace perdix::cli {

class Archive;

/// From the archive, or if that is null from the daemon, which it starts if need be.
std::vector<streams::Info> list_streams(const protocol::List& request, const Archive* archive = nullptr);
std::vector<streams::Info> list_streams(const protocol::List& request, protocol::Channel& daemon,
                                        os::Timeout patience = protocol::kAnswerTime);

/// The last few thousand bytes of each stream, for `text::last_line`.
std::vector<std::string> read_tails(const std::vector<streams::Info>& streams, const Archive* archive = nullptr);

using overview::state_text;

}  // namespace perdix::cli
