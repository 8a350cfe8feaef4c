#pragma once

// `fabric`, run by hand in a Slurm job, starts itself on each of the job's nodes.

#include <string>

#include "jobs/slurm.h"
#include "options.h"

namespace ibp {

// The shell of `srun --pty`, where what the launcher offers was meant for the shell.
bool in_interactive_shell();
// In a job, and not one of several tasks that would each start a step.
bool may_start_step();

// srun and its options for one rank on each node, beside whatever else the job runs.
Strings srun_for_ranks();

ChildResult run_step(const Options& options, Deadline deadline);

}  // namespace ibp
