#include "fabric/plan/conductor.h"

#include <utility>

namespace ibp::fabric {
namespace {

constexpr int max_recounts = 3;

// How much has arrived at one end. It only grows.
unsigned sum_of(const std::optional<LinkCounts>& counts) {
    if (!counts) return UINT32_MAX;
    unsigned sum = 0;
    for (const FlowCounts& flow : counts->flows) {
        sum += flow.small + flow.full + (flow.message ? 1U : 0U);
    }
    return sum;
}

// The first and the last nodes try each rail against the next.
std::vector<SeatPair> links_across(const Network& network) {
    std::vector<SeatPair> links;
    const Rail* last = nullptr;
    for (const Rail& rail : network.rails) {
        const auto is_unfit = [&](PortId port) {
            return network.info_of(port).front_end || network.info_of(port).unproven;
        };
        if (!rail.usual || rail.ports.size() < 2 || any(rail.ports, is_unfit)) continue;
        const Rail* other = std::exchange(last, &rail);
        if (other == nullptr || other->link_layer != rail.link_layer) continue;
        for (const auto& [from, to] : {std::pair(other->ports[0], rail.ports[1]),
                                       std::pair(other->ports.back(), rail.ports.rbegin()[1])}) {
            const RailPort& a = network.ports[from];
            const RailPort& b = network.ports[to];
            if (a.rank != b.rank) links.push_back({{a.rank, a.number}, {b.rank, b.number}});
        }
    }
    return links;
}

}  // namespace

Conductor::Conductor(std::vector<NodeInfo> nodes, std::uint64_t token, bool bandwidth)
    : network_(pair_into_rails(std::move(nodes))),
      ports_of_rank_(network_.nodes.size()),
      links_of_rank_(network_.nodes.size()),
      bulletin_{token},
      bandwidth_(bandwidth),
      flow_of_(network_.nodes.size()) {
    for (PortId port = 0; port < network_.ports.size(); ++port) {
        PortIds& ports = ports_of_rank_[network_.rank_of(port)];
        ports.resize(network_.node_of(port).ports.size(), no_port);
        ports[network_.ports[port].number] = port;
    }
}

PortId Conductor::port_at(Seat seat) const {
    const PortIds& ports = ports_of_rank_[seat.rank];
    return seat.port < ports.size() ? ports[seat.port] : no_port;
}

void Conductor::plan_first_round() {
    std::map<std::vector<std::uint16_t>, RankSet> groups;
    for (std::uint32_t rank = 0; rank < ports_of_rank_.size(); ++rank) {
        std::vector<std::uint16_t> rails;
        for (const PortId port : ports_of_rank_[rank]) {
            const RailId rail = port == no_port ? 0 : network_.rail_of(port) + 1;
            rails.push_back(static_cast<std::uint16_t>(rail > UINT16_MAX ? 0 : rail));
        }
        if (!rails.empty()) groups[rails].add(rank);
    }
    for (const auto& [rails, ranks] : groups) bulletin_.groups.push_back({rails, ranks});
    if (any(network_.nodes, [](const NodeInfo& node) { return node.crosses_rails; })) {
        bulletin_.across = links_across(network_);
    }
    for (const auto& [a, b] : first_links(bulletin_)) {
        network_.links.push_back({port_at(a), port_at(b), Phase::first_round});
    }
}

void Conductor::assign(LinkId link, PortId port) {
    const RailPort& own = network_.ports[port];
    const RailPort& peer = network_.ports[network_.links[link].other_end(port)];
    // Rails need not reach each other, so ARP between them is not waited for.
    const bool patient = network_.links[link].round != Phase::first_round && own.rail == peer.rail;
    ends_[own.rank].push_back({link, own.number, {peer.rank, peer.number}, patient});
    bulletin_.ranks.add(own.rank);
}

Phase Conductor::start_round(Phase round, std::size_t first_link) {
    if (round == Phase::second_round) {
        // Two or three nodes have few links, so each tries more paths.
        const auto is_large = [](const Rail& rail) { return rail.ports.size() > 3; };
        bulletin_.flows = any(network_.rails, is_large) ? usual_flows : max_flows;
    }
    for (auto id = static_cast<LinkId>(first_link); id < network_.links.size(); ++id) {
        Link& link = network_.links[id];
        link.flows = bulletin_.flows;
        for (const PortId port : {link.a, link.b}) {
            assign(id, port);
            links_of_rank_[network_.rank_of(port)].push_back(id);
        }
    }
    return round;
}

// Late is not lost. By now every node has sent all its datagrams and made its connections.
bool Conductor::call_for_recount() {
    for (const Link& link : network_.links) {
        const bool in_doubt = link.round == Phase::second_round || link.repeated_as != no_link;
        if (!in_doubt || link.whole() || !network_.is_evidence(link)) continue;
        for (const PortId port : {link.a, link.b}) bulletin_.ranks.add(network_.rank_of(port));
    }
    return !bulletin_.ranks.words.empty();
}

Phase Conductor::start_batch() {
    if (!bandwidth_) return Phase::stop;
    if (phase_ != Phase::bandwidth) batches_ = add_first_flows(network_);
    if (batches_.empty() && !std::exchange(confirming_flows_, true)) {
        batches_ = add_confirming_flows(network_);
    }
    if (batches_.empty()) return Phase::stop;
    for (const std::size_t index : batches_.back()) {
        const Flow& flow = network_.flows[index];
        assign(flow.link, flow.from);
        flow_of_[network_.rank_of(flow.from)] = index;
    }
    batches_.pop_back();
    return Phase::bandwidth;
}

Phase Conductor::plan() {
    const std::size_t known = network_.links.size();
    if (!phase_) {
        plan_first_round();
        return network_.links.empty() ? Phase::stop : start_round(Phase::first_round, 0);
    }
    if (phase_ == Phase::first_round) {
        add_second_round(network_);
        if (network_.links.size() > known) return start_round(Phase::second_round, known);
    }
    const bool unsettled =
        phase_ == Phase::second_round ||
        (phase_ == Phase::recount && counts_changed_ && recounts_ < max_recounts);
    if (unsettled && call_for_recount()) {
        ++recounts_;
        counts_changed_ = false;
        return Phase::recount;
    }
    return start_batch();
}

const Bulletin& Conductor::next() {
    ends_.assign(network_.nodes.size(), {});
    bulletin_ = {bulletin_.token};
    phase_ = bulletin_.phase = plan();
    at_work_.clear();
    for (std::uint32_t rank = 0; rank < network_.nodes.size(); ++rank) {
        if (bulletin_.ranks.has(rank)) at_work_.push_back(rank);
    }
    return bulletin_;
}

void Conductor::take(std::uint32_t rank, const std::optional<WorkResult>& answer) {
    std::string& trouble = network_.nodes[rank].trouble;
    if (!trouble.empty()) return;
    trouble = answer ? answer->trouble : "its answer cannot be read";
    if (!answer || !trouble.empty()) return;
    for (const PortDetail& detail : answer->details) {
        const PortId port = port_at({rank, detail.port});
        if (port != no_port) network_.details[port] = detail;
    }
    if (phase_ == Phase::bandwidth) {
        network_.flows[flow_of_[rank]].bytes_per_second = answer->bytes_per_second;
        return;
    }
    // A rank speaks only for its own ends.
    for (const LinkId id : links_of_rank_[rank]) {
        Link& link = network_.links[id];
        std::optional<LinkCounts>& kept = network_.rank_of(link.a) == rank ? link.at_a : link.at_b;
        const unsigned before = sum_of(kept);
        kept.reset();
        for (const LinkCounts& counts : answer->counts) {
            if (counts.link == id) kept = counts;
        }
        counts_changed_ = counts_changed_ || sum_of(kept) != before;
    }
}

}  // namespace ibp::fabric
