// What is done as the job's user, on each node of a step that has ended badly.
#pragma once

#include <cstdint>

#include "os/fd.h"

namespace ibp {

struct FailedStep {
    std::uint32_t node_index = 0;  // in the step
    pid_t killed_script = 0;       // the process group of a batch script that a signal has ended
    Fd events;                     // see `open_events`
};

// Serves `step_failed_subcommand`, as exit_hook.h describes it.
int look_back_on(const FailedStep& step);

}  // namespace ibp
