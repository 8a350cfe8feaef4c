// What the prologue makes of a check's reply, once it has no privilege.
#pragma once

#include "job.h"
#include "launch/launch.h"

namespace ibp {

// As the job's user, in a worker: leaves a file if this node refuses the job. On the first node it
// also answers on channel_fd with a line for each that a sister has left.
void pass_on_refusal(const TorqueJob& job, const Request& request,
                     const std::optional<Reply>& reply);

// Tells the job and syslog, and gives the prologue's exit status. `fate` is from prepare_requeue.
int conclude(const TorqueJob& job, const Request& request, const std::optional<Reply>& reply,
             bool refused_by_sister, const std::string& fate);

}  // namespace ibp
