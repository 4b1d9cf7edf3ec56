// The commands for jobs, a file each.
#pragma once

#include "cli/flags.hpp"
#include "protocol/channel.hpp"
#include "protocol/instance.hpp"

namespace perdix::cli {

std::vector<Command> job_commands();

int run_job(Flags& flags);
int send(Flags& flags);
int wait(Flags& flags);
int kill(Flags& flags);
int rm(Flags& flags);

/// Whether any job listens on its socket. It needs no daemon.
bool has_jobs(const protocol::Instance& instance);

/// Hangs up every live job, and gives them a moment to end, so that history has their last words and statuses.
void hang_up_jobs(const protocol::Instance& instance, protocol::Channel daemon);

}  // namespace perdix::cli
