#include "fabric/plan/conductor.h"

#include <tuple>
#include <utility>

#include "fabric/plan/pairs.h"
#include "fabric/plan/peers.h"

namespace ibp::fabric {
namespace {

constexpr int max_recounts = 3;

auto counts_of(const LinkCounts& counts) {
    return std::tie(counts.small, counts.full, counts.message);
}

}  // namespace

Conductor::Conductor(std::vector<NodeInfo> nodes, std::uint64_t token, bool bandwidth)
    : network_(pair_into_rails(std::move(nodes))),
      token_(token),
      bandwidth_(bandwidth),
      flow_of_(network_.nodes.size()) {}

void Conductor::assign(LinkId link, PortId port) {
    const RailPort& own = network_.ports[port];
    const RailPort& peer = network_.ports[network_.links[link].other_end(port)];
    ends_[own.rank].push_back({link, own.number, peer.rank, peer.number});
}

Phase Conductor::start_round(Phase round, std::size_t first_link) {
    for (auto link = static_cast<LinkId>(first_link); link < network_.links.size(); ++link) {
        assign(link, network_.links[link].a);
        assign(link, network_.links[link].b);
    }
    return phase_ = round;
}

Phase Conductor::start_batch() {
    if (!bandwidth_) return phase_ = Phase::stop;
    if (phase_ != Phase::bandwidth) batches_ = add_first_flows(network_);
    if (batches_.empty() && !std::exchange(confirming_flows_, true)) {
        batches_ = add_confirming_flows(network_);
    }
    if (batches_.empty()) return phase_ = Phase::stop;
    for (const std::size_t index : batches_.back()) {
        const Flow& flow = network_.flows[index];
        assign(flow.link, flow.from);
        flow_of_[network_.ports[flow.from].rank] = index;
    }
    batches_.pop_back();
    return phase_ = Phase::bandwidth;
}

bool Conductor::anything_failed() const {
    return any(pairs_by_rail(network_), [](const Pairs& pairs) {
        return any(pairs, [](const Pair& pair) { return pair.symptom != Symptom::none; });
    });
}

Phase Conductor::next() {
    ends_.assign(network_.nodes.size(), {});
    const std::size_t known = network_.links.size();
    if (!std::exchange(started_, true)) {
        add_first_round(network_);
        return network_.links.empty() ? phase_ = Phase::stop : start_round(Phase::first_round, 0);
    }
    if (phase_ == Phase::first_round) {
        add_second_round(network_);
        if (network_.links.size() > known) return start_round(Phase::second_round, known);
    }
    // Late is not lost. By now every node has sent all that it will, so what is on its way arrives.
    const bool unsettled =
        phase_ == Phase::second_round ||
        (phase_ == Phase::recount && counts_changed_ && recounts_ < max_recounts);
    if (unsettled && anything_failed()) {
        ++recounts_;
        counts_changed_ = false;
        return phase_ = Phase::recount;
    }
    return start_batch();
}

void Conductor::take(std::uint32_t rank, const std::optional<WorkResult>& answer) {
    std::string& trouble = network_.nodes[rank].trouble;
    if (!trouble.empty()) return;
    trouble = answer && answer->token == token_ ? answer->trouble : "its answer cannot be read";
    if (!answer || !trouble.empty()) return;
    if (phase_ == Phase::bandwidth && !ends_[rank].empty()) {
        network_.flows[flow_of_[rank]].bytes_per_second = answer->bytes_per_second;
    }
    for (const LinkCounts& counts : answer->counts) {
        if (counts.link >= network_.links.size()) continue;
        // A rank speaks only for its own end.
        Link& link = network_.links[counts.link];
        const bool at_a = network_.ports[link.a].rank == rank;
        if (!at_a && network_.ports[link.b].rank != rank) continue;
        LinkCounts& kept = at_a ? link.at_a : link.at_b;
        counts_changed_ = counts_changed_ || counts_of(kept) != counts_of(counts);
        kept = counts;
    }
}

}  // namespace ibp::fabric
