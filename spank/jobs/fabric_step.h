#pragma once

// `fabric`, run by hand in or for a Slurm job, starts itself on each of the job's nodes.

#include "launch/request.h"
#include "model/finding.h"

namespace ibp {

// The shell of `srun --pty`, where what the launcher offers was meant for the shell.
bool in_interactive_shell();
// In a job, and not one of several tasks that would each start a step.
bool may_start_step();

struct FabricStepResult {
    std::string report;  // as a rank printed it
    Verdict verdict = Verdict::unknown;
    bool bad_usage = false;    // the ranks have said why
    std::string failure = {};  // why there is no report
};

// `flags` are for the ranks.
FabricStepResult run_fabric_step(const Strings& flags, Milliseconds fabric_timeout);

// `fabric --jobid`, as the job's owner. Tests the links of `request.job` beside whatever it runs,
// and logs the verdict.
FabricStepResult test_running_job(const Request& request, Strings flags);

}  // namespace ibp
