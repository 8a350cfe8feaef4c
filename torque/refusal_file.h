#pragma once

// pbs_mom discards a refused job's stderr and lets no sister refuse a job, so a refusal travels as
// a file in the job's working folder: to the user, and from a sister to the first node.

#include <string>

#include "job.h"
#include "os/deadline.h"

namespace ibp {

// JOBNAME.ib-preflight.JOBID.
std::string refusal_prefix(const TorqueJob& job);

// Writes `refusal`, if there is one, to a new file. On the first node, also tells whether a
// sister has left one in this run of the job. Only a child that has become the job's user
// touches the folder.
bool exchange_refusals(const TorqueJob& job, const std::string& node, const std::string& refusal,
                       Deadline deadline);

}  // namespace ibp
