// The hidden subcommands, from where they have no privilege.
#pragma once

#include <cstdint>
#include <string>

#include "os/deadline.h"
#include "os/fd.h"

namespace ibp {

// Answers on channel_fd, for `launch_subcommand` or one of those in request.h.
int serve(const std::string& subcommand, Deadline::Clock::time_point started);

struct FailedStep {
    std::uint32_t node_index = 0;  // in the step
    pid_t killed_script = 0;       // the process group of a batch script that a signal has ended
    Fd events;                     // see `open_events`
};

// Serves `step_failed_subcommand`, as exit_hook.h describes it.
int look_back_on(const FailedStep& step);

// The end of `step_ended_subcommand`: see `lift_exclusion`.
void let_job_return(const std::string& job, const std::string& node, bool found_fit,
                    Deadline deadline);

}  // namespace ibp
