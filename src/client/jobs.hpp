// Finding jobs, waiting for them and stopping them.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "client/reader.hpp"

namespace perdix::client {

// After a job's exit a filter may still be writing its last lines, but a process that only lingers must hold up no
// script. So scripts get late output until it pauses for this long, or has gone on for that long.
constexpr std::chrono::seconds kLongestLateSilence{2};
constexpr std::chrono::seconds kLongestLateOutput{10};

/// For a daemon that has yet to tell how things stand. A timeout of 0 still gets its answer, but a daemon that is stuck
/// does not hold the command for ever.
Deadline with_time_to_answer(Deadline deadline);

/// The stream that `name` spells out, or else its only match.
streams::Info find_stream(const std::string& name, Deadline deadline = std::nullopt, const Location& location = {});

/// What to do about a stream that has ended, or whose job has exited.
enum class Then { stop, go_on, await_its_end };

/// Passes on each stream of a followed Read as it ends or its job exits, those that have already first, until none is
/// left. False if the deadline passed before. `on_notice` is for those of a Reader.
bool await_ends(protocol::Read request, Deadline deadline, const std::function<Then(const streams::Info&)>& on_end,
                const Location& location = {}, const std::function<void(std::string_view)>& on_notice = {});

/// Has the holders of these jobs hang them up and end their streams, and gives them a moment for it.
void stop_jobs(const protocol::Instance& instance, const std::vector<streams::Info>& jobs);

bool is_live_job(const streams::Info& info);

/// That a job has exited, and that more output may come.
std::string describe_leftovers(const std::string& title);

/// For a command that would act on a stream that the bridge has brought.
[[noreturn]] void refuse_remote(const streams::Info& info);

}  // namespace perdix::client
