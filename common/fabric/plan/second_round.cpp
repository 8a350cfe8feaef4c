#include "fabric/plan/conductor.h"

namespace ibp::fabric {
namespace {

// Where a rail fell into groups, a port in doubt is tried against each of the largest.
constexpr std::size_t max_groups = 4;
// A port that may be on the wrong rail is tried on those this near to it.
constexpr RailId rails_to_each_side = 7;

// Ports that take turns as witnesses.
struct Witnesses {
    PortIds ports;
    std::size_t turn = 0;
};

struct SecondRound {
    void plan() {
        const std::vector<Pairs> pairs = pairs_by_rail(network_, View::worst);
        PortIds apart;
        for (RailId rail = 0; rail < pairs.size(); ++rail) {
            if (repeat_failures(pairs[rail])) confirm_groups(rail, pairs[rail], apart);
        }
        if (apart.empty()) return;
        std::vector<bool> carries(network_.ports.size());
        for (const Link& link : network_.links) {
            if (network_.is_across(link) || symptom_of(network_, link) == Symptom::cut) continue;
            carries[link.a] = carries[link.b] = true;
        }
        for (const PortId port : apart) {
            const RailPort& place = network_.ports[port];
            // A large rail on which nothing passes is not cabled wrongly on every node.
            const bool stands_out =
                !working_[place.rail].ports.empty() || network_.rails[place.rail].ports.size() == 2;
            if (place.guessed || (stands_out && !carries[port])) try_other_rails(port);
        }
    }

    // A port that failed with most of its peers gets all of its links again.
    // On a small rail every port does, since a few short trials say little about how much it loses.
    bool repeat_failures(const Pairs& pairs) {
        const auto failed = [](const Pair& pair) { return pair.symptom != Symptom::none; };
        if (!any(pairs, failed)) return false;
        const bool small_rail = pairs.size() <= 10;
        std::vector<int> balance(network_.ports.size());
        for (const Pair& pair : pairs) {
            for (const PortId end : {pair.a, pair.b}) balance[end] += failed(pair) ? -1 : 1;
        }
        for (const Pair& pair : pairs) {
            const bool in_doubt = failed(pair) || balance[pair.a] < 0 || balance[pair.b] < 0;
            if (!small_rail && !in_doubt) continue;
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
            if (group.size() == 1 || !groups.empty()) extend(apart, group);
            if (group.size() == 1) {
                alone.push_back(group[0]);
                continue;
            }
            extend(working, group);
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

    // Its cable may be in another's place, or an adapter that was lost may have shifted it.
    void try_other_rails(PortId port) {
        const RailId own = network_.rail_of(port);
        for (RailId rail = own - std::min(own, rails_to_each_side);
             rail <= own + rails_to_each_side && rail < network_.rails.size(); ++rail) {
            if (rail == own || network_.rails[rail].link_layer != network_.rails[own].link_layer) {
                continue;
            }
            Witnesses any_port{working_[rail].ports.empty() ? network_.rails[rail].ports
                                                            : PortIds()};
            link(port, any_port.ports.empty() ? working_[rail] : any_port);
        }
    }

    bool has_room(PortId port) const {
        return links_of_port_[port] < max_links_of_port &&
               links_of_node_[network_.rank_of(port)] < max_links / 2;
    }

    void link(PortId port, Witnesses& to) {
        for (std::size_t tries = std::min<std::size_t>(to.ports.size(), 32); tries > 0; --tries) {
            const PortId witness = to.ports[to.turn++ % to.ports.size()];
            if (has_room(port) && has_room(witness) && network_.node_of(witness).trouble.empty() &&
                network_.rank_of(witness) != network_.rank_of(port) &&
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
            ++links_of_node_[network_.rank_of(end)];
        }
    }

    Network& network_;
    std::vector<std::size_t> links_of_port_ = std::vector<std::size_t>(network_.ports.size());
    std::vector<std::size_t> links_of_node_ = std::vector<std::size_t>(network_.nodes.size());
    std::vector<Witnesses> working_ = std::vector<Witnesses>(network_.rails.size());  // by rail
    std::set<std::pair<PortId, PortId>> linked_ = {};
};

}  // namespace

void add_second_round(Network& network) { SecondRound{network}.plan(); }

}  // namespace ibp::fabric
