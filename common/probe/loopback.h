#pragma once

#include "probe/trial.h"
#include "probe/verbs/verbs.h"

namespace ibp {

// Connects a new queue pair to itself and sends one message through the first port where that can
// work. It cannot on EFA or iWARP, on RoCE without an address, or without full membership of a
// partition; then nothing is done. The message stays inside the adapter and proves no cable.
void send_to_self(const Verbs& verbs, ibv_qp* qp, ibv_mr* region, const std::vector<Port>& ports,
                  TrialLog& log);

}  // namespace ibp
