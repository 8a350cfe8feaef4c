#include "fabric/plan/conductor.h"

#include <tuple>
#include <utility>

#include "fabric/plan/evidence.h"
#include "fabric/plan/peers.h"

namespace ibp::fabric {
namespace {

constexpr int max_recounts = 3;

auto counts_of(const Tally& tally) { return std::tie(tally.small, tally.full, tally.message); }

}  // namespace

Conductor::Conductor(std::vector<Card> cards, std::uint64_t token, bool bandwidth)
    : network_(pair_into_rails(std::move(cards))),
      token_(token),
      bandwidth_(bandwidth),
      flow_of_(network_.cards.size()) {}

void Conductor::assign(LinkId link, PortId port) {
    const RailPort& own = network_.ports[port];
    const RailPort& peer = network_.ports[network_.links[link].other_end(port)];
    tasks_[own.rank].push_back({link, own.number, peer.rank, peer.number});
}

Stage Conductor::start_round(Stage round, std::size_t first_link) {
    for (auto link = static_cast<LinkId>(first_link); link < network_.links.size(); ++link) {
        assign(link, network_.links[link].a);
        assign(link, network_.links[link].b);
    }
    return stage_ = round;
}

Stage Conductor::start_turn() {
    if (!bandwidth_) return stage_ = Stage::stop;
    if (stage_ != Stage::bandwidth) turns_ = add_first_flows(network_);
    if (turns_.empty() && !std::exchange(confirming_flows_, true)) {
        turns_ = add_confirming_flows(network_);
    }
    if (turns_.empty()) return stage_ = Stage::stop;
    for (const std::size_t index : turns_.back()) {
        const Flow& flow = network_.flows[index];
        assign(flow.link, flow.from);
        flow_of_[network_.ports[flow.from].rank] = index;
    }
    turns_.pop_back();
    return stage_ = Stage::bandwidth;
}

bool Conductor::anything_failed() const {
    return any(pairs_by_rail(network_), [](const Pairs& pairs) {
        return any(pairs, [](const Pair& pair) { return pair.symptom != Symptom::none; });
    });
}

Stage Conductor::next() {
    tasks_.assign(network_.cards.size(), {});
    const std::size_t known = network_.links.size();
    if (!std::exchange(started_, true)) {
        add_first_round(network_);
        return network_.links.empty() ? stage_ = Stage::stop : start_round(Stage::first_round, 0);
    }
    if (stage_ == Stage::first_round) {
        add_second_round(network_);
        if (network_.links.size() > known) return start_round(Stage::second_round, known);
    }
    // Late is not lost. By now every node has sent all that it will, so what is on its way arrives.
    const bool unsettled =
        stage_ == Stage::second_round ||
        (stage_ == Stage::recount && tallies_changed_ && recounts_ < max_recounts);
    if (unsettled && anything_failed()) {
        ++recounts_;
        tallies_changed_ = false;
        return stage_ = Stage::recount;
    }
    return start_turn();
}

void Conductor::take(std::uint32_t rank, const std::optional<Answer>& answer) {
    std::string& trouble = network_.cards[rank].trouble;
    if (!trouble.empty()) return;
    trouble = answer && answer->token == token_ ? answer->trouble : "its answer cannot be read";
    if (!answer || !trouble.empty()) return;
    if (stage_ == Stage::bandwidth && !tasks_[rank].empty()) {
        network_.flows[flow_of_[rank]].bytes_per_second = answer->bytes_per_second;
    }
    for (const Tally& tally : answer->tallies) {
        if (tally.link >= network_.links.size()) continue;
        // A rank speaks only for its own end.
        Link& link = network_.links[tally.link];
        const bool at_a = network_.ports[link.a].rank == rank;
        if (!at_a && network_.ports[link.b].rank != rank) continue;
        Tally& kept = at_a ? link.at_a : link.at_b;
        tallies_changed_ = tallies_changed_ || counts_of(kept) != counts_of(tally);
        kept = tally;
    }
}

}  // namespace ibp::fabric
