#pragma once

// What the job would use on this node.

#include <map>

#include "fabric/messages.h"
#include "judge/judge.h"

namespace ibp::fabric {

using Variables = std::map<std::string, std::string>;

// Gives the card the usable ports that count, and that NCCL's or UCX's device list selects if the
// job has one. A node that did not pass its own check offers none.
void offer_ports(const Judgement& judgement, const Variables& variables, Card& card);

// Where NCCL's and UCX's variables disagree, NCCL's count.
AddressWishes wishes_of_job(const Variables& variables);

}  // namespace ibp::fabric
