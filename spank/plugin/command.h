// The programs that do for the plugin all that is more than raising a limit: our command, scancel
// and scontrol. They are started as the user.
#pragma once

#include "jobs/request.h"
#include "slurm_api.h"

namespace ibp {

// The job's variables that the check judges, as NAME=VALUE.
Strings judged_variables(spank_t spank);

// Nothing unless the step's command is `ib-preflight fabric`. It looks at the user's paths, so root
// must not call it.
std::optional<Strings> flags_of_fabric(spank_t spank);

// Checks all of the job's nodes and tells the job. Gives the findings that refuse it.
Findings check_whole_job(spank_t spank, const JobRequest& job);

// Has the reason put into the job's comment, and the job requeued if the site asks for that.
void follow_up_refusal(spank_t spank, const JobRequest& job);

// Under --pty, Slurm throws away what any task but the step's first writes.
bool lacks_the_terminal(spank_t spank);

// Slurm lets the other nodes' tasks run on, and they would wait in MPI_Init for ever.
void cancel_step(spank_t spank, const std::string& node_name, const std::string& slurm_conf,
                 const std::string& message);

}  // namespace ibp
