#pragma once

// `fabric`, run by hand in a Slurm job, starts itself on each of the job's nodes.

#include <string>

#include "options.h"
#include "os/deadline.h"

namespace ibp {

// The shell of `srun --pty`, where what the launcher offers was meant for the shell.
bool in_interactive_shell();
// In a job, and not one of several tasks that would each start a step.
bool may_start_step();

struct StepResult {
    std::string output;
    int status = -1;      // if srun exited
    std::string failure;  // how it ended, if not well
};

StepResult run_step(const Options& options, Deadline deadline);

}  // namespace ibp
