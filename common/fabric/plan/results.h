#pragma once

// Which ports are at fault, by the evidence of both rounds, and what a run found, in words.

#include "fabric/plan/network.h"

namespace ibp::fabric {

// A port that failed with every peer, although those peers work with others.
struct PortFault {
    PortId port;
    Symptom symptom;
    Pairs proof;
};

struct RailBlame {
    std::vector<PortFault> faults;
    std::vector<PortIds> split;  // two or more groups between which nothing passes, or none
    Pairs unexplained;           // failed twice, and neither end is to blame more than the other
    PortIds misplaced;           // they belong on another rail, or on none
    bool unproven = false;       // nothing passed, on hardware where that may be our own fault
    Pairs in_shared_subnet;      // failed twice, where ARP can give the wrong port's MAC
    Pairs on_bad_paths;          // between sound ports, and lost some of their flows
};

// For each rail. The view of one library shows only what the other would not meet.
std::vector<RailBlame> lay_blame(const Network& network, View view = View::all);

// If that port works on another rail, the port that it reached there.
std::map<PortId, PortId> reached_across(const Network& network);

// The warning of its node's own check, if it has one.
const Finding* shared_subnet_of(const Network& network, PortId port);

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

// What the nodes' own checks show, for a run that was cut short.
FabricResults judge_nodes(const Network& network);

// That, and what the traffic showed. A split is a failure if fewer than `needed_rails` stay whole.
FabricResults judge_network(const Network& network, std::size_t needed_rails);

// Several nodes that pass, and tested no rail, are unknown.
void require_a_rail(const Network& network, FabricResults& results);

// Adds `ports-differ` to each node that has fewer ports than most, another link layer or rate, or
// its ports' names in another order.
void judge_differences(const Network& network, std::vector<Findings>& by_rank);

// "180.5 Gb/s".
std::string describe_speed(std::uint64_t bytes_per_second);

Finding peer_silent(const std::string& message);

// The same finding, about these nodes, of which it blames none.
Finding without_blame(Finding finding, const Strings& nodes);

// The findings about links. Each gives the cause that its nodes can see, before it names a cable.

Strings nodes_of(const Network& network, const PortIds& ports);
PortIds ends_of(const Pairs& pairs);

// With the usual remedy for its code. That of one node has the ports' cards.
Finding finding_about(const Network& network, Code code, const PortIds& ports,
                      const std::string& message);
// The same, but it blames none of their nodes.
Finding finding_between(const Network& network, Code code, const PortIds& ports,
                        const std::string& message);
Finding between_pairs(const Network& network, Code code, const Pairs& pairs,
                      const std::string& what);

Finding fault_of(const Network& network, const PortFault& fault, View view);
// All of `pairs` have the same symptom.
Finding unexplained_of(const Network& network, const Pairs& pairs, View view);
Finding split_of(const Network& network, const Rail& rail, const std::vector<PortIds>& groups,
                 View view);

// Makes it a finding about ports that each reached the port of another rail and not their own.
void explain_swap(const Network& network, const std::map<PortId, PortId>& reached,
                  Finding& finding);

}  // namespace ibp::fabric
