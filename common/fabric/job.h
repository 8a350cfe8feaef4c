#pragma once

// What the job would use on this node.

#include "fabric/plan/messages.h"
#include "judge/judge.h"
#include "model/variables.h"

namespace ibp::fabric {

// Gives the node the usable ports that count, and that NCCL's or UCX's device list selects if the
// job has one. A node that did not pass its own check offers none.
void offer_ports(const Judgement& judgement, const JobSettings& variables, NodeInfo& node);

// Where NCCL's and UCX's variables disagree, NCCL's count.
AddressWishes wishes_of_job(const JobSettings& variables);

}  // namespace ibp::fabric
