#pragma once

// What a run found, in words.

#include <map>

#include "fabric/plan/bandwidth.h"
#include "fabric/plan/network.h"

namespace ibp::fabric {

// A finding that blames none of its nodes.
struct SharedFinding {
    Strings nodes;
    Finding finding;
};

struct TestedRail {
    std::string name;
    std::string link_layer;
    Strings nodes;
    RailSpeed speed;
};

struct Outcome {
    std::vector<Findings> by_rank;  // each node's own come first
    std::vector<SharedFinding> shared = {};
    std::vector<TestedRail> rails = {};
    // From a port's name and the reason to the nodes.
    std::map<std::pair<std::string, std::string>, Strings> untested = {};
};

// What the cards alone show, for a run that was cut short.
Outcome judge_nodes(const Network& network);

// That, and what the traffic showed. A split is a failure if fewer than `needed_rails` stay whole.
Outcome judge_network(const Network& network, std::size_t needed_rails);

// "180.5 Gb/s".
std::string describe_speed(std::uint64_t bytes_per_second);

Finding silent(const std::string& message);

}  // namespace ibp::fabric
