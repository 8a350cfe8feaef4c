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

}  // namespace ibp::fabric
