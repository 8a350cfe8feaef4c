// `fabric --jobid`, as the job's owner.
#pragma once

#include "jobs/fabric_step.h"
#include "launch/request.h"

namespace ibp {

// Tests the links of `request.job` beside whatever it runs, and logs the verdict. `flags` are for
// the ranks.
FabricStepResult test_running_job(const Request& request, const Strings& flags);

}  // namespace ibp
