#pragma once

#include "fabric/plan/network.h"

namespace ibp::fabric {

// Adds `ports-differ` to the findings of each node that has fewer ports than most, or another link
// layer or rate.
void judge_differences(const Network& network, std::vector<Findings>& by_rank);

}  // namespace ibp::fabric
