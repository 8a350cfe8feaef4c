#pragma once

// pbs_mom discards a refused job's stderr and lets no sister refuse a job, so a refusal travels as
// a file in the job's working folder: to the user, and from a sister to the first node.

#include <functional>
#include <string>

#include "job.h"

namespace ibp {

// Whether `host` may be a sister in this run of the job, whose first node is `this_host`. Both are
// short host names.
bool may_be_sister(const Strings& nodes, const std::string& this_host, const std::string& host);

// JOBNAME.ib-preflight.JOBID.
std::string refusal_prefix(const TorqueJob& job);

// As the job's user: writes `refusal`, if there is one, to a new file. On the first node, also
// calls `on_finding` for each that a sister has left in this run of the job.
void exchange_refusals(const TorqueJob& job, const std::string& node, const std::string& refusal,
                       const std::function<void()>& on_finding);

}  // namespace ibp
