#pragma once

// What rank 0 knows of the job's fabric, as plain values.

#include <vector>

#include "fabric/plan/messages.h"

namespace ibp::fabric {

// Indexes into a Network's lists.
using PortId = std::uint32_t;
using LinkId = std::uint32_t;
using RailId = std::uint32_t;
using PortIds = std::vector<PortId>;

inline constexpr LinkId no_link = UINT32_MAX;

struct RailPort {
    std::uint32_t rank;
    std::uint8_t number;  // in that rank's NodeInfo
    RailId rail;
    bool guessed;  // its node's ports are not named as most nodes' are
};

// The ports that should reach each other, one from each node at most, in the order of the ranks.
struct Rail {
    std::string name;  // of its port on most nodes
    std::string link_layer;
    bool usual = false;  // most nodes have it
    PortIds ports = {};
};

// One trial of two ports.
struct Link {
    PortId a;
    PortId b;
    Phase round;
    LinkId repeated_as = no_link;
    bool is_repeat = false;
    LinkCounts at_a = {};
    LinkCounts at_b = {};

    PortId other_end(PortId port) const { return port == a ? b : a; }
};

// RDMA writes from one end of a link.
struct Flow {
    LinkId link;
    PortId from;
    PortId to;
    bool confirms = false;
    std::uint64_t bytes_per_second = 0;  // 0 if it was not measured
};

struct Network {
    std::vector<NodeInfo> nodes;  // by rank
    std::vector<RailPort> ports = {};
    std::vector<Rail> rails = {};
    std::vector<Link> links = {};
    std::vector<Flow> flows = {};

    const NodeInfo& node_of(PortId port) const { return nodes[ports[port].rank]; }
    const PortInfo& info_of(PortId port) const { return node_of(port).ports[ports[port].number]; }
};

// Pairs ports by name, or else by position. Leaves out those that are not to be tested.
Network pair_into_rails(std::vector<NodeInfo> nodes);

// What the counts say about each pair of ports that was tried.

// Mildest first.
enum class Symptom : std::uint8_t { none, lossy, mtu, cut };

// The share of small datagrams that was lost, in the worse direction.
double loss_of(const Link& link);
inline constexpr double tolerable_loss = 0.05;

struct Pair {
    LinkId first;
    LinkId last;  // the same if it was tried once
    PortId a;
    PortId b;
    Symptom symptom;  // the milder, if it was tried twice

    bool failed_twice() const { return symptom != Symptom::none && first != last; }
};
using Pairs = std::vector<Pair>;

inline bool any_failed(const Pairs& pairs) {
    return any(pairs, [](const Pair& pair) { return pair.symptom != Symptom::none; });
}

// For each rail; a pair across two rails counts for that of its `a`. A node that dropped out says
// nothing about its peers, so its pairs are left out.
std::vector<Pairs> pairs_by_rail(const Network& network);

// The sets of ports that are joined by pairs with a milder symptom than `bound`, largest first. A
// port of these pairs that is joined to none is a group alone.
std::vector<PortIds> groups_of(const Pairs& pairs, Symptom bound);

// However large the job is, a port gets only a few links in each round. With this many, two ports
// that work can convict all those of a dead leaf switch.
inline constexpr std::size_t max_links_of_port = 38;

// Which flows `--bandwidth` measures, when, and which ports they show to be slow.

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
