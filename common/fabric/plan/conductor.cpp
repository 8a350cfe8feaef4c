#include "fabric/plan/conductor.h"

#include <set>
#include <tuple>
#include <utility>

namespace ibp::fabric {
namespace {

// Where a rail fell into groups, a port in doubt is tried against each of the largest.
constexpr std::size_t max_groups = 4;
// A port that may be on the wrong rail is tried on those this near to it.
constexpr RailId rails_to_each_side = 3;

// Ports that take turns as witnesses.
struct Witnesses {
    PortIds ports;
    std::size_t turn = 0;
};

// Repeats what failed, and links ports that reached none, and groups that are apart, to ports that
// are known to work. Adds nothing if nothing failed.
class SecondRound {
public:
    explicit SecondRound(Network& network)
        : network_(network),
          links_of_port_(network.ports.size()),
          links_of_node_(network.nodes.size()),
          working_(network.rails.size()) {}

    void plan() {
        const std::vector<Pairs> pairs = pairs_by_rail(network_);
        PortIds apart;
        for (RailId rail = 0; rail < pairs.size(); ++rail) {
            if (repeat_failures(pairs[rail])) confirm_groups(rail, pairs[rail], apart);
        }
        for (const PortId port : apart) {
            if (network_.ports[port].guessed) try_other_rails(port);
        }
    }

private:
    // A port that failed with most of its peers gets all of its links again.
    // On a small rail every port does, since a few short trials say little about how much it loses.
    bool repeat_failures(const Pairs& pairs) {
        if (!any_failed(pairs)) return false;
        const bool small_rail = pairs.size() <= 10;
        std::vector<int> balance(network_.ports.size());
        for (const Pair& pair : pairs) {
            for (const PortId end : {pair.a, pair.b}) {
                balance[end] += pair.symptom == Symptom::none ? 1 : -1;
            }
        }
        for (const Pair& pair : pairs) {
            if (!small_rail && pair.symptom == Symptom::none && balance[pair.a] >= 0 &&
                balance[pair.b] >= 0) {
                continue;
            }
            network_.links[pair.first].repeated_as = static_cast<LinkId>(network_.links.size());
            add({pair.a, pair.b, Phase::second_round, no_link, true});
        }
        return true;
    }

    void confirm_groups(RailId rail, const Pairs& pairs, PortIds& apart) {
        std::vector<Witnesses> groups;
        PortIds alone;
        PortIds& working = working_[rail].ports;
        for (const PortIds& group : groups_of(pairs, Symptom::lossy)) {
            if (group.size() == 1 || !groups.empty()) {
                apart.insert(apart.end(), group.begin(), group.end());
            }
            if (group.size() == 1) {
                alone.push_back(group[0]);
                continue;
            }
            working.insert(working.end(), group.begin(), group.end());
            groups.push_back({group});
        }
        // Broken neighbours can cut a group off that is itself sound.
        for (std::size_t i = 1; i < groups.size(); ++i) {
            link(groups[i].ports.front(), groups[0]);
            link(groups[i].ports.back(), groups[i - 1]);
        }
        // Blame takes two witnesses. The third is a spare.
        const bool plenty = 3 * alone.size() <= working.size() * max_links_of_port / 2;
        const std::size_t witnesses = plenty ? 3 : 2;
        for (const PortId port : alone) {
            for (std::size_t i = 0; i < witnesses; ++i) link(port, working_[rail]);
            if (groups.size() == 1) continue;
            for (std::size_t i = 0; i < std::min(groups.size(), max_groups); ++i) {
                link(port, groups[i]);
            }
        }
    }

    // The kernel numbers adapters as it finds them, so one that is lost renames those after it.
    void try_other_rails(PortId port) {
        const RailId own = network_.ports[port].rail;
        for (RailId rail = own - std::min(own, rails_to_each_side);
             rail <= own + rails_to_each_side && rail < network_.rails.size(); ++rail) {
            if (rail == own || network_.rails[rail].link_layer != network_.rails[own].link_layer) {
                continue;
            }
            if (working_[rail].ports.empty()) working_[rail].ports = network_.rails[rail].ports;
            link(port, working_[rail]);
        }
    }

    bool has_room(PortId port) const {
        return links_of_port_[port] < max_links_of_port &&
               links_of_node_[network_.ports[port].rank] < max_links / 2;
    }

    void link(PortId port, Witnesses& to) {
        for (std::size_t tries = std::min<std::size_t>(to.ports.size(), 32); tries > 0; --tries) {
            const PortId witness = to.ports[to.turn++ % to.ports.size()];
            if (has_room(port) && has_room(witness) &&
                network_.ports[witness].rank != network_.ports[port].rank &&
                linked_.count(std::minmax(port, witness)) == 0) {
                return add({port, witness, Phase::second_round});
            }
        }
    }

    void add(const Link& link) {
        network_.links.push_back(link);
        linked_.insert(std::minmax(link.a, link.b));
        for (const PortId end : {link.a, link.b}) {
            ++links_of_port_[end];
            ++links_of_node_[network_.ports[end].rank];
        }
    }

    Network& network_;
    std::vector<std::size_t> links_of_port_;
    std::vector<std::size_t> links_of_node_;
    std::vector<Witnesses> working_;  // by rail
    std::set<std::pair<PortId, PortId>> linked_;
};

// Links each port to its two neighbours on its rail and to two ports that are far from it.
void add_first_round(Network& network) {
    for (const Rail& rail : network.rails) {
        const std::size_t count = rail.ports.size();
        // Even, so that where odd and even nodes are on two switches each set stays joined.
        const std::size_t far = std::max<std::size_t>(count / 6, 1) * 2;
        for (const std::size_t distance : {std::size_t{1}, far}) {
            if (2 * distance > count) continue;
            // Halfway round, each link would come up twice.
            for (std::size_t i = 0; i < (2 * distance == count ? distance : count); ++i) {
                network.links.push_back(
                    {rail.ports[i], rail.ports[(i + distance) % count], Phase::first_round});
            }
        }
    }
}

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

Phase Conductor::next() {
    ends_.assign(network_.nodes.size(), {});
    const std::size_t known = network_.links.size();
    if (!std::exchange(started_, true)) {
        add_first_round(network_);
        return network_.links.empty() ? phase_ = Phase::stop : start_round(Phase::first_round, 0);
    }
    if (phase_ == Phase::first_round) {
        SecondRound(network_).plan();
        if (network_.links.size() > known) return start_round(Phase::second_round, known);
    }
    // Late is not lost. By now every node has sent all that it will, so what is on its way arrives.
    const bool unsettled =
        phase_ == Phase::second_round ||
        (phase_ == Phase::recount && counts_changed_ && recounts_ < max_recounts);
    if (unsettled && any(pairs_by_rail(network_), any_failed)) {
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
