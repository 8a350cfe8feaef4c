#pragma once

#include "probe/probe.h"
#include "settings/plan.h"

namespace ibp {

// This node's facts, as this process's user sees them under these limits; or those of a tree of
// files, which has no limits. The caller should soon exit, as after `run_worker`.
Facts gather(const Plan& plan, const std::optional<Limits>& limits, const ProbeOptions& options,
             Deadline deadline);

}  // namespace ibp
