#pragma once

// pbs_mom discards a refused job's stderr and lets no sister refuse a job, so a refusal travels as
// a file in the job's working folder: to the user, and from a sister to the first node.

#include "job.h"

namespace ibp {

// Torque may know the host n1 as n1.cluster, n1-ib or ib-n1, but not as n10.
bool is_name_for(const std::string& node, const std::string& host);

// Whether `host` may be a sister in this run of the job, whose first node is `this_host`. Both are
// short host names.
bool may_be_sister(const Strings& nodes, const std::string& this_host, const std::string& host);

// JOBNAME.ib-preflight.JOBID.
std::string refusal_prefix(const TorqueJob& job);

// As the job's user: changes to the folder that gets the job's files.
bool enter_folder(const TorqueJob& job);

using OnRefusal = std::function<void(const std::string& host, const std::string& text)>;

// As the job's user: writes `refusal`, if there is one, to a new file. On the first node, also
// calls `on_finding` for each that a sister has left in this run of the job.
void exchange_refusals(const TorqueJob& job, const std::string& node, const std::string& refusal,
                       const OnRefusal& on_finding);

}  // namespace ibp
