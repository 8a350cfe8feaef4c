#pragma once

// What rank 0 knows of the job's fabric, as plain values.

#include <map>
#include <set>

#include "fabric/plan/messages.h"

namespace ibp::fabric {

// Indexes into a Network's lists.
using PortId = std::uint32_t;
using LinkId = std::uint32_t;
using RailId = std::uint32_t;
using PortIds = std::vector<PortId>;

inline constexpr LinkId no_link = UINT32_MAX;
inline constexpr PortId no_port = UINT32_MAX;

struct RailPort {
    std::uint32_t rank;
    std::uint8_t number;  // in that rank's NodeInfo
    RailId rail;
    bool guessed;  // its node has more or fewer ports than most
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
    std::uint8_t flows = first_flows;
    // Nothing once all has arrived there.
    std::optional<LinkCounts> at_a = LinkCounts();
    std::optional<LinkCounts> at_b = LinkCounts();

    bool whole() const { return !at_a && !at_b; }
    int error_at(PortId port) const {
        return (port == a ? at_a : at_b).value_or(LinkCounts()).error;
    }
    bool has_error(int error) const { return error_at(a) == error || error_at(b) == error; }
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
    std::map<PortId, PortDetail> details = {};

    bool is_across(const Link& link) const { return rail_of(link.a) != rail_of(link.b); }
    // A node that dropped out says nothing about its peers.
    bool is_evidence(const Link& link) const {
        return node_of(link.a).trouble.empty() && node_of(link.b).trouble.empty();
    }
    PortDetail detail_of(PortId port) const { return value_or(details, port); }
    std::uint32_t rank_of(PortId port) const { return ports[port].rank; }
    RailId rail_of(PortId port) const { return ports[port].rail; }
    const NodeInfo& node_of(PortId port) const { return nodes[ports[port].rank]; }
    const PortInfo& info_of(PortId port) const { return node_of(port).ports[ports[port].number]; }
};

// Pairs ports by position, or else by name. Leaves out those that are not to be tested.
Network pair_into_rails(std::vector<NodeInfo> nodes);

// The links of the first round. Each port is linked to its two neighbours on its rail, and to two
// ports that are far from it.
std::vector<SeatPair> first_links(const Bulletin& bulletin);
std::vector<LinkEnd> first_ends(const Bulletin& bulletin, std::uint32_t rank);

// What the counts say about each pair of ports that was tried.

// Which flows are looked at: those of one Library, or all. The last is for pairs: the worst of
// those.
enum class View : std::uint8_t { nccl, ucx, all, worst };

// Mildest first. With `paths` some flows pass and others do not, and with `datagrams` only reliable
// connections pass.
enum class Symptom : std::uint8_t { none, paths, datagrams, lossy, mtu, cut };

// What has arrived at one end of a link.
struct EndTally {
    unsigned sent = 0;  // small datagrams, in the flows of which any arrived
    unsigned small = 0;
    unsigned full = 0;
    bool message = false;
};
EndTally tally_at(const Link& link, PortId port, View view = View::all);

// The share of small datagrams that was lost, in the worse direction.
double loss_of(const Link& link, View view = View::all);
// Those that fail, beside one that is sent in the same way and passes.
unsigned lost_flows(const Network& network, const Link& link);
Symptom symptom_of(const Network& network, const Link& link, View view = View::all);

// Front-end ports that carried nothing in the first round. They are not tried again.
std::set<PortId> idle_front_ends(const Network& network);

struct Pair {
    LinkId first;
    LinkId last;  // the same if it was tried once
    PortId a;
    PortId b;
    Symptom symptom;  // the milder, if it was tried twice

    bool failed_twice() const { return symptom != Symptom::none && first != last; }
};
using Pairs = std::vector<Pair>;

// For each rail, without links between rails and those of idle front-end ports. The view of one
// library leaves out the pairs that fail for both.
std::vector<Pairs> pairs_by_rail(const Network& network, View view = View::all);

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
    std::uint64_t usual = 0;      // what a slow flow is held against
    std::uint64_t of_others = 0;  // the other rails of its rate, if it carries under half of that
    std::vector<SlowPort> slow_ports;
    Pairs unexplained;  // slow twice, and neither end is slow with all of its peers
};

// For each rail.
std::vector<RailSpeed> judge_speed(const Network& network);

}  // namespace ibp::fabric
