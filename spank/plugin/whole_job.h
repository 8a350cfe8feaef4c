#pragma once

// What happens once for a job. The plugin knows when; the command does it, as the job's user.

#include "launch/handover.h"
#include "slurm_api.h"

namespace ibp {

// The job as Slurm's programs name it, for a batch step.
SlurmJob batch_job(spank_t spank, const std::string& slurm_conf);

// Checks all of the job's nodes, tells the job, and adds the result to `answer`.
void check_whole_job(const LaunchRequest& request, const Strings& environment,
                     LaunchAnswer& answer);

// Has the reason put into the job's comment, and the job requeued if the site asks for that.
void follow_up_refusal(LaunchRequest request, const LaunchAnswer& answer);

// In srun, before it launches a step. Does not return if the job is refused.
void check_from_srun(spank_t spank, const Strings& arguments);

}  // namespace ibp
