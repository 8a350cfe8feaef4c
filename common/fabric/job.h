#pragma once

// What the job would use on this node.

#include <map>

#include "fabric/messages.h"
#include "judge/judge.h"

namespace ibp::fabric {

using Variables = std::map<std::string, std::string>;

// The usable ports that count, and that NCCL's or UCX's device list selects if the job has one.
// None on a node that did not pass its own check.
std::vector<PortCard> ports_for_job(const Judgement& judgement, const Variables& variables);

// Where NCCL's and UCX's variables disagree, NCCL's count.
AddressWishes wishes_of_job(const Variables& variables);

}  // namespace ibp::fabric
