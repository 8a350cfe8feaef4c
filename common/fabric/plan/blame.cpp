#include <map>
#include <set>
#include <unordered_map>

#include "fabric/plan/results.h"

namespace ibp::fabric {
namespace {

template <class List, class Predicate>
void remove_where(List& list, Predicate predicate) {
    list.erase(std::remove_if(list.begin(), list.end(), predicate), list.end());
}

void remove_ports(Pairs& pairs, const std::set<PortId>& ports) {
    remove_where(pairs,
                 [&](const Pair& pair) { return ports.count(pair.a) + ports.count(pair.b) > 0; });
}

bool is_across(const Network& network, const Pair& pair) {
    return network.ports[pair.a].rail != network.ports[pair.b].rail;
}

// A port that works on another rail is sound, and its failures on its own were our bad guess. If
// its node has ports to spare, the one that we took for the other rail's may be on no rail at all.
std::set<PortId> find_misplaced(const Network& network, const std::vector<Pairs>& rails) {
    const auto usual = static_cast<std::size_t>(std::count_if(
        network.rails.begin(), network.rails.end(), [](const Rail& rail) { return rail.usual; }));
    std::set<PortId> misplaced;
    std::set<std::pair<std::uint32_t, RailId>> replaced;
    for (const Pairs& pairs : rails) {
        for (const Pair& pair : pairs) {
            if (!is_across(network, pair) || pair.symptom != Symptom::none) continue;
            misplaced.insert(pair.a);
            if (network.node_of(pair.a).ports.size() <= usual) continue;
            replaced.emplace(network.ports[pair.a].rank, network.ports[pair.b].rail);
        }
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
    const auto witness_groups = static_cast<std::size_t>(std::count_if(
        groups.begin(), groups.end(), [](const PortIds& group) { return group.size() > 1; }));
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
    std::set<PortId> ports;
    for (const PortFault& fault : faults) ports.insert(fault.port);
    return ports;
}

// Where the whole rail loses packets, some port loses the most by chance.
void keep_those_above_the_background(const Network& network, Pairs others,
                                     std::vector<PortFault>& faults) {
    remove_ports(others, ports_of(faults));
    remove_where(others, [](const Pair& pair) { return pair.symptom > Symptom::lossy; });
    // A few links can all be spared by chance, so one more datagram counts as lost.
    const double sent = small_datagrams(Phase::first_round) * static_cast<double>(others.size());
    const double bound = 3 * (mean_loss(network, others) + 1 / std::max(sent, 1.0));
    const auto ordinary = [&](const PortFault& fault) {
        Pairs measured = fault.proof;
        remove_where(measured, [](const Pair& pair) { return pair.symptom != Symptom::lossy; });
        return mean_loss(network, measured) <= bound;
    };
    remove_where(faults, ordinary);
}

// Takes the pairs that the split explains out of `pairs`.
std::vector<PortIds> find_split(Pairs& pairs) {
    const std::vector<PortIds> groups = groups_of(pairs, Symptom::cut);
    if (groups.size() < 2) return {};
    const auto group_of = index_of(groups);
    const auto between = [&](const Pair& pair) {
        return group_of.at(pair.a) != group_of.at(pair.b);
    };
    // A group can also be apart only because its neighbours are broken or silent.
    std::set<std::size_t> proven;
    for (const Pair& pair : pairs) {
        if (between(pair) && pair.failed_twice()) {
            proven.insert({group_of.at(pair.a), group_of.at(pair.b)});
        }
    }
    std::vector<PortIds> split;
    std::size_t ports = 0;
    for (const std::size_t group : proven) {
        split.push_back(groups[group]);
        ports += groups[group].size();
    }
    if (ports < 3) return {};
    remove_where(pairs, between);
    return split;
}

RailBlame blame_on_rail(const Network& network, Pairs pairs) {
    RailBlame blame;
    if (!any_failed(pairs)) return blame;
    if (any(pairs, [&](const Pair& pair) { return network.info_of(pair.a).unproven; })) {
        // Jobs there use no datagrams, so how many of ours arrive says little.
        for (Pair& pair : pairs) {
            if (pair.symptom != Symptom::cut) pair.symptom = Symptom::none;
        }
        blame.unproven =
            !any(pairs, [](const Pair& pair) { return pair.symptom == Symptom::none; });
        if (blame.unproven) return blame;
    }

    for (const Symptom symptom : {Symptom::cut, Symptom::mtu, Symptom::lossy}) {
        std::vector<PortFault> faults = find_faulty_ports(pairs, symptom);
        if (symptom == Symptom::lossy) keep_those_above_the_background(network, pairs, faults);
        remove_ports(pairs, ports_of(faults));
        blame.faults.insert(blame.faults.end(), faults.begin(), faults.end());
        if (symptom == Symptom::cut) blame.split = find_split(pairs);
    }
    remove_where(pairs, [](const Pair& pair) { return !pair.failed_twice(); });
    blame.unexplained = std::move(pairs);
    return blame;
}

}  // namespace

std::vector<RailBlame> lay_blame(const Network& network) {
    std::vector<Pairs> rails = pairs_by_rail(network);
    const std::set<PortId> misplaced = find_misplaced(network, rails);
    std::vector<RailBlame> blame;
    for (Pairs& pairs : rails) {
        remove_where(pairs, [&](const Pair& pair) { return is_across(network, pair); });
        remove_ports(pairs, misplaced);
        blame.push_back(blame_on_rail(network, std::move(pairs)));
    }
    for (const PortId port : misplaced) blame[network.ports[port].rail].misplaced.push_back(port);
    return blame;
}

}  // namespace ibp::fabric
