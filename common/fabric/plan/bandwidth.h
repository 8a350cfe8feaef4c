#pragma once

// Which flows `--bandwidth` measures, when, and which ports they show to be slow.

#include "fabric/plan/network.h"

namespace ibp::fabric {

// Flows that run at the same time, as indexes into the network's. No node has a part in two.
using FlowBatch = std::vector<std::size_t>;

// One flow out of each port, over a link that was sound.
std::vector<FlowBatch> add_first_flows(Network& network);
// Repeats each slow flow, and tries both of its ends with their other peers.
std::vector<FlowBatch> add_confirming_flows(Network& network);

struct SlowPort {
    PortId port;
    bool sending;
    std::uint64_t best;
};

// In bytes a second; 0 if nothing was measured.
struct RailSpeed {
    std::uint64_t least = 0;
    std::uint64_t median = 0;
    std::uint64_t most = 0;
    std::uint64_t usual = 0;  // what a slow flow is held against
    std::vector<SlowPort> slow_ports;
    std::vector<Flow> unexplained;  // slow twice, and neither end is slow with all of its peers
};

// For each rail.
std::vector<RailSpeed> judge_speed(const Network& network);

}  // namespace ibp::fabric
