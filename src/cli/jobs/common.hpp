// What the commands for jobs share.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cli/subscription.hpp"
#include "os/clock.hpp"

namespace perdix::cli {

constexpr int kTimedOut = 124;

using Deadline = std::optional<os::Clock::time_point>;

/// The subscription's next message. Nothing once the deadline has passed, unless the daemon has yet to tell how things
/// stand: `is_current` says that it has.
std::optional<protocol::Message> next_message(Subscription& subscription, Deadline deadline, bool is_current);

/// The stream that `name` spells out, or else its only match.
streams::Info find_stream(const std::string& name, Deadline deadline = std::nullopt);

/// Follows exactly these streams until they have ended.
protocol::Read following(const std::vector<streams::Info>& streams);

/// Passes on each stream of a followed Read as it ends, those that have already first, while `on_end` returns true.
/// False if the deadline passed before.
bool await_ends(protocol::Read request, Deadline deadline, const std::function<bool(const streams::Info&)>& on_end);

/// What a command exits with for a stream that ended so.
int exit_status(const streams::Ending& ending);

/// For a command that would act on a stream that the bridge has brought.
[[noreturn]] void refuse_remote(const streams::Info& info);

}  // namespace perdix::cli
