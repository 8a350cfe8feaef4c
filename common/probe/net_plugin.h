// Whether NCCL would find the plugin without which it cannot use EFA.
#pragma once

#include "model/variables.h"
#include "os/tree.h"

namespace ibp {

// Sets the facts about the plugin, on a node with EFA. It looks where this process's loader would,
// and loads nothing.
void find_net_plugin(const Tree& tree, const std::vector<Adapter>& devices,
                     const JobSettings& settings, JobFacts& job);

}  // namespace ibp
