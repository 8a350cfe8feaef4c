#pragma once

// What a run found, in words.

#include <map>

#include "fabric/plan/bandwidth.h"
#include "fabric/plan/network.h"

namespace ibp::fabric {

struct TestedRail {
    std::string name;
    std::string link_layer;
    Strings nodes;
    RailSpeed speed;
};

struct FabricResults {
    std::vector<Findings> by_rank;  // each node's own come first
    Findings between_nodes = {};    // these blame none of their nodes
    std::vector<TestedRail> rails = {};
    // From a port's name and the reason to the nodes.
    std::map<std::pair<std::string, std::string>, Strings> untested = {};
};

// Adds `ports-differ` to the findings of each node that has fewer ports than most, or another link
// layer or rate.
void judge_differences(const Network& network, std::vector<Findings>& by_rank);

// What the nodes' own checks show, for a run that was cut short.
FabricResults judge_nodes(const Network& network);

// That, and what the traffic showed. A split is a failure if fewer than `needed_rails` stay whole.
FabricResults judge_network(const Network& network, std::size_t needed_rails);

// "180.5 Gb/s".
std::string describe_speed(std::uint64_t bytes_per_second);

Finding peer_silent(const std::string& message);

// The same finding, about these nodes, of which it blames none.
Finding without_blame(Finding finding, const Strings& nodes);

}  // namespace ibp::fabric
