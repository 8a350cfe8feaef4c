#include <unordered_map>

#include "fabric/plan/results.h"

namespace ibp::fabric {
namespace {

void remove_ports(Pairs& pairs, const std::set<PortId>& ports) {
    remove_where(pairs,
                 [&](const Pair& pair) { return ports.count(pair.a) + ports.count(pair.b) > 0; });
}

// Where we guessed a port's rail and it works on another, its failures were our bad guess. If
// its node has ports to spare, the one that we took for the other rail's may be on no rail at all.
std::set<PortId> find_misplaced(const Network& network) {
    const auto usual = count_where(network.rails, &Rail::usual);
    std::set<PortId> misplaced;
    std::set<std::pair<std::uint32_t, RailId>> replaced;
    for (const auto& [port, peer] : reached_across(network)) {
        if (!network.ports[port].guessed) continue;
        misplaced.insert(port);
        if (network.node_of(port).ports.size() <= usual) continue;
        replaced.emplace(network.rank_of(port), network.rail_of(peer));
    }
    for (PortId port = 0; port < network.ports.size(); ++port) {
        const RailPort& place = network.ports[port];
        if (replaced.count({place.rank, place.rail}) > 0) misplaced.insert(port);
    }
    return misplaced;
}

std::unordered_map<PortId, std::size_t> index_of(const std::vector<PortIds>& groups) {
    std::unordered_map<PortId, std::size_t> index;
    for (std::size_t i = 0; i < groups.size(); ++i) {
        for (const PortId port : groups[i]) index[port] = i;
    }
    return index;
}

double mean_loss(const Network& network, const Pairs& pairs) {
    double sum = 0;
    for (const Pair& pair : pairs) sum += loss_of(network.links[pair.last]);
    return pairs.empty() ? 0 : sum / static_cast<double>(pairs.size());
}

// A port that has the symptom, or a worse one, with every peer.
struct Suspect {
    Pairs with_witnesses;
    std::set<std::size_t> groups_tried;
    bool failed_twice = false;
};

// A witness is a port that does better than `symptom` with some peer. A suspect is blamed if it
// failed with two witnesses, and with one from each group of them: a port that was tried against
// only one side of a split may belong to the other.
std::vector<PortFault> find_faulty_ports(const Pairs& pairs, Symptom symptom) {
    const std::vector<PortIds> groups = groups_of(pairs, symptom);
    const auto witness_groups = count_where(groups, [](auto& group) { return group.size() > 1; });
    if (witness_groups == groups.size()) return {};
    const auto group_of = index_of(groups);
    const auto is_witness = [&](PortId port) { return groups[group_of.at(port)].size() > 1; };

    std::map<PortId, Suspect> suspects;
    for (const Pair& pair : pairs) {
        for (const auto& [port, peer] : {std::pair(pair.a, pair.b), std::pair(pair.b, pair.a)}) {
            if (is_witness(port)) continue;
            Suspect& suspect = suspects[port];
            if (pair.failed_twice()) suspect.failed_twice = true;
            if (!is_witness(peer)) continue;
            suspect.with_witnesses.push_back(pair);
            suspect.groups_tried.insert(group_of.at(peer));
        }
    }
    std::vector<PortFault> faults;
    for (const auto& [port, suspect] : suspects) {
        const bool proven = suspect.failed_twice && suspect.with_witnesses.size() >= 2 &&
                            suspect.groups_tried.size() == witness_groups;
        if (proven) faults.push_back({port, symptom, suspect.with_witnesses});
    }
    return faults;
}

std::set<PortId> ports_of(const std::vector<PortFault>& faults) {
    const PortIds ports = mapped(faults, &PortFault::port);
    return {ports.begin(), ports.end()};
}

// Where the whole rail loses packets, some port loses the most by chance.
void keep_those_above_the_background(const Network& network, Pairs others,
                                     std::vector<PortFault>& faults) {
    remove_ports(others, ports_of(faults));
    remove_where(others, [](const Pair& pair) {
        return pair.symptom > Symptom::lossy || pair.symptom == Symptom::datagrams;
    });
    // A few links can all be spared by chance, so one more datagram counts as lost.
    const double sent =
        first_flows * small_datagrams(first_flows) * static_cast<double>(others.size());
    const double bound = 3 * (mean_loss(network, others) + 1 / std::max(sent, 1.0));
    remove_where(faults, [&](const PortFault& fault) {
        const auto is_lossy = [](const Pair& pair) { return pair.symptom == Symptom::lossy; };
        return mean_loss(network, filtered(fault.proof, is_lossy)) <= bound;
    });
}

// Takes the pairs that the split explains out of `pairs`.
std::vector<PortIds> find_split(Pairs& pairs) {
    const std::vector<PortIds> groups = groups_of(pairs, Symptom::cut);
    if (groups.size() < 2) return {};
    const auto group_of = index_of(groups);
    const auto crosses = [&](auto& pair) { return group_of.at(pair.a) != group_of.at(pair.b); };
    // A group can also be apart only because its neighbours are broken or silent.
    std::set<std::size_t> proven;
    for (const Pair& pair : pairs) {
        if (crosses(pair) && pair.failed_twice()) {
            proven.insert({group_of.at(pair.a), group_of.at(pair.b)});
        }
    }
    std::size_t ports = 0;
    for (const std::size_t group : proven) ports += groups[group].size();
    if (ports < 3) return {};
    remove_where(pairs, crosses);
    return mapped(proven, [&](std::size_t group) { return groups[group]; });
}

// Where paths are bad, all the flows of a pair can be lost by chance. So such a pair is only one
// more sign of that if both of its ports work with others, or if its datagrams pass. Takes those
// out of `pairs`.
Pairs find_bad_paths(const Network& network, Pairs& pairs, View view) {
    Pairs found;
    std::set<PortId> sound;
    unsigned lost = 0;
    const auto lost_in = [&](LinkId id) {
        const Link& link = network.links[id];
        return symptom_of(network, link) == Symptom::paths ? lost_flows(network, link) : 0;
    };
    for (const Pair& pair : pairs) {
        if (pair.symptom <= Symptom::paths) sound.insert({pair.a, pair.b});
        if (network.links[pair.last].round != Phase::second_round) continue;
        if (lost_in(pair.last) == 0) continue;
        lost += lost_in(pair.last) + (pair.first == pair.last ? 0 : lost_in(pair.first));
        found.push_back(pair);
    }
    if (lost < 2) return {};
    remove_where(pairs, [&](const Pair& pair) {
        return (pair.symptom == Symptom::cut || pair.symptom == Symptom::datagrams) &&
               (sound.count(pair.a) + sound.count(pair.b) == 2 ||
                loss_of(network.links[pair.last], view) == 0);
    });
    return found;
}

RailBlame blame_on_rail(const Network& network, Pairs pairs, View view) {
    RailBlame blame;
    for (Pair& pair : pairs) {
        if (view != View::all && pair.symptom < Symptom::mtu) pair.symptom = Symptom::none;
    }
    if (!any(pairs, [&](auto& pair) { return !network.links[pair.last].whole(); })) return blame;
    remove_where(pairs, [&](const Pair& pair) {
        const bool explained =
            pair.symptom != Symptom::none && (shared_subnet_of(network, pair.a) != nullptr ||
                                              shared_subnet_of(network, pair.b) != nullptr);
        if (explained && pair.failed_twice()) blame.in_shared_subnet.push_back(pair);
        return explained;
    });
    const bool unproven =
        any(pairs, [&](const Pair& pair) { return network.info_of(pair.a).unproven; });
    if (unproven) {
        // Jobs there use no datagrams, so how many of ours arrive says little.
        for (Pair& pair : pairs) {
            if (pair.symptom != Symptom::cut) pair.symptom = Symptom::none;
        }
        blame.unproven =
            !any(pairs, [](const Pair& pair) { return pair.symptom == Symptom::none; });
        if (blame.unproven) return blame;
    }

    for (const Symptom symptom : {Symptom::cut, Symptom::mtu, Symptom::lossy, Symptom::datagrams}) {
        std::vector<PortFault> faults = find_faulty_ports(pairs, symptom);
        if (symptom == Symptom::lossy) keep_those_above_the_background(network, pairs, faults);
        // A port that is only as lossy as its rail has just been spared.
        remove_where(faults, [&](const PortFault& fault) {
            return !any(fault.proof, [&](const Pair& pair) { return pair.symptom == symptom; });
        });
        remove_ports(pairs, ports_of(faults));
        extend(blame.faults, faults);
        if (symptom == Symptom::cut) blame.split = find_split(pairs);
    }
    if (!unproven) blame.on_bad_paths = find_bad_paths(network, pairs, view);
    remove_where(pairs, [](const Pair& pair) {
        return !pair.failed_twice() || pair.symptom == Symptom::paths;
    });
    blame.unexplained = std::move(pairs);
    return blame;
}

}  // namespace

std::map<PortId, PortId> reached_across(const Network& network) {
    std::map<PortId, PortId> reached;
    for (const Link& link : network.links) {
        if (link.round != Phase::second_round || !network.is_across(link)) continue;
        if (!network.is_evidence(link) || symptom_of(network, link) >= Symptom::mtu) continue;
        reached[link.a] = link.b;
        // Two nodes try each such link only once, for both of its ends.
        if (network.rails[network.rail_of(link.b)].ports.size() == 2 &&
            !network.ports[link.a].guessed && !network.ports[link.b].guessed) {
            reached[link.b] = link.a;
        }
    }
    return reached;
}

const Finding* shared_subnet_of(const Network& network, PortId port) {
    return find_where(network.node_of(port).findings, [&](const Finding& finding) {
        return finding.code == Code::roce_shared_subnet &&
               contains(finding.subject.names, network.info_of(port).name);
    });
}

std::vector<RailBlame> lay_blame(const Network& network, View view) {
    const std::set<PortId> misplaced = find_misplaced(network);
    std::vector<RailBlame> blame;
    for (Pairs& pairs : pairs_by_rail(network, view)) {
        remove_ports(pairs, misplaced);
        blame.push_back(blame_on_rail(network, std::move(pairs), view));
    }
    for (const PortId port : misplaced) blame[network.rail_of(port)].misplaced.push_back(port);
    return blame;
}

}  // namespace ibp::fabric
