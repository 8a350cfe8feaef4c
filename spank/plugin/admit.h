// The hooks that run as the user: in each task, and in srun, sbatch and salloc.
#pragma once

#include "step.h"

namespace ibp {

// In the task's cgroups. Does not return if the job is refused.
void admit_task(spank_t spank, SlurmStep& step);

void stop_client_on_bad_mode(const Strings& arguments);

// In srun, before it launches a step. Does not return if the job is refused.
void check_from_srun(spank_t spank, const Strings& arguments);

}  // namespace ibp
