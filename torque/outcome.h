// What the prologue makes of a check's reply, once it has no privilege.
#pragma once

#include "job.h"
#include "launch/launch.h"

namespace ibp {

// As the job's user, in a worker: leaves a file if this node refuses the job. On the first node it
// also answers on channel_fd if a sister has left one.
void pass_on_refusal(const TorqueJob& job, const Request& request,
                     const std::optional<Reply>& reply);

// Tells the job and syslog, and gives the prologue's exit status.
int conclude(const TorqueJob& job, const Request& request, const std::optional<Reply>& reply,
             bool refused_by_sister);

}  // namespace ibp
