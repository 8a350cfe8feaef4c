#pragma once

#include "explain/diagnosis.h"
#include "model/finding.h"

namespace ibp::explain {

// What the code means, and its fix in general. A log shows less than a node does, so the exact fix
// comes from the command that confirms it.
Finding advice_for(const LikelyCause& cause);
std::string confirming_command(const LikelyCause& cause);

}  // namespace ibp::explain
