#pragma once

#include "probe/trial.h"
#include "probe/verbs/verbs.h"

namespace ibp {

// Does with a device what an MPI library does at start-up. `to_register` is for Depth::full.
void exercise(const Verbs& verbs, ibv_device* device, const std::vector<Port>& ports, Depth depth,
              Limit to_register, TrialLog& log);

}  // namespace ibp
