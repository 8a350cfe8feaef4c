#include "fabric/plan/network.h"

#include <map>

namespace ibp::fabric {
namespace {

// The names of a node's ports, for each link layer.
std::map<std::string, Strings> layouts_of(const NodeInfo& node) {
    std::map<std::string, Strings> layouts;
    for (const PortInfo& port : node.ports) layouts[port.link_layer].push_back(port.name);
    return layouts;
}

// What most nodes have. In a tie the longer list wins, and then that of the lower rank.
std::map<std::string, Strings> usual_layouts(const std::vector<NodeInfo>& nodes) {
    std::map<std::pair<std::string, Strings>, std::size_t> counts;
    for (const NodeInfo& node : nodes) {
        for (const auto& layout : layouts_of(node)) ++counts[layout];
    }
    std::map<std::string, Strings> usual;
    std::map<std::string, std::pair<std::size_t, std::size_t>> best;
    for (const NodeInfo& node : nodes) {
        for (const auto& [link_layer, names] : layouts_of(node)) {
            const std::pair merit(counts[{link_layer, names}], names.size());
            if (merit <= best[link_layer]) continue;
            best[link_layer] = merit;
            usual[link_layer] = names;
        }
    }
    return usual;
}

// The name of the rail of each port. A node with as many ports as most has them in the same order.
// On any other a name counts for more than a position, which a missing port would shift.
Strings rail_names(const Strings& names, const Strings& usual) {
    if (names.size() == usual.size()) return usual;
    Strings rails = names;
    auto vacant = usual.begin();
    for (std::string& rail : rails) {
        if (contains(usual, rail)) continue;
        while (vacant != usual.end() && contains(names, *vacant)) ++vacant;
        if (vacant != usual.end()) rail = *vacant++;
    }
    return rails;
}

Symptom symptom_of(const Network& network, const Link& link) {
    const bool connected = link.at_a.message && link.at_b.message;
    const double loss = loss_of(link);
    // Under heavy loss the few full datagrams can all be lost by chance.
    if (loss > 0.5 && !connected) return Symptom::cut;
    if ((link.at_a.full == 0 || link.at_b.full == 0) && !connected) return Symptom::mtu;
    if (loss > tolerable_loss) return Symptom::lossy;
    const bool should_connect =
        network.info_of(link.a).can_connect && network.info_of(link.b).can_connect;
    return should_connect && !connected ? Symptom::cut : Symptom::none;
}

Symptom milder_of(const Network& network, const Link& first, const Link& second) {
    const Symptom before = symptom_of(network, first);
    const Symptom after = symptom_of(network, second);
    // The first round is short, so a lossy link can stay just within bounds by luck.
    if (after == Symptom::lossy && loss_of(first) > 0) return after;
    return std::min(before, after);
}

}  // namespace

Network pair_into_rails(std::vector<NodeInfo> nodes) {
    Network network{std::move(nodes)};
    const auto usual = usual_layouts(network.nodes);
    std::map<std::pair<std::string, std::string>, RailId> known;
    const auto rail_named = [&](const std::string& name, const std::string& link_layer) {
        const auto [place, is_new] = known.try_emplace({name, link_layer}, network.rails.size());
        if (is_new) network.rails.push_back({name, link_layer});
        return place->second;
    };
    for (const auto& [link_layer, names] : usual) {
        for (const std::string& name : names) {
            const RailId rail = rail_named(name, link_layer);
            network.rails[rail].usual = true;
        }
    }

    for (std::uint32_t rank = 0; rank < network.nodes.size(); ++rank) {
        const NodeInfo& node = network.nodes[rank];
        if (!node.trouble.empty()) continue;
        for (const auto& [link_layer, names] : layouts_of(node)) {
            const Strings rails = rail_names(names, usual.at(link_layer));
            const bool guessed = names != usual.at(link_layer);
            auto name = rails.begin();
            for (std::size_t number = 0; number < node.ports.size(); ++number) {
                if (node.ports[number].link_layer != link_layer) continue;
                const RailId rail = rail_named(*name++, link_layer);
                PortIds& members = network.rails[rail].ports;
                const bool taken = !members.empty() && network.ports[members.back()].rank == rank;
                if (taken || !node.ports[number].untested.empty()) continue;
                members.push_back(static_cast<PortId>(network.ports.size()));
                network.ports.push_back({rank, static_cast<std::uint8_t>(number), rail, guessed});
            }
        }
    }
    return network;
}

double loss_of(const Link& link) {
    const unsigned sent = small_datagrams(link.round);
    const unsigned received = std::min<unsigned>({link.at_a.small, link.at_b.small, sent});
    return static_cast<double>(sent - received) / sent;
}

std::vector<Pairs> pairs_by_rail(const Network& network) {
    std::vector<Pairs> pairs(network.rails.size());
    for (LinkId id = 0; id < network.links.size(); ++id) {
        const Link& link = network.links[id];
        if (link.is_repeat || !network.node_of(link.a).trouble.empty() ||
            !network.node_of(link.b).trouble.empty()) {
            continue;
        }
        const LinkId last = link.repeated_as == no_link ? id : link.repeated_as;
        pairs[network.ports[link.a].rail].push_back(
            {id, last, link.a, link.b, milder_of(network, link, network.links[last])});
    }
    return pairs;
}

std::vector<PortIds> groups_of(const Pairs& pairs, Symptom bound) {
    constexpr PortId absent = UINT32_MAX;
    std::size_t count = 0;
    for (const Pair& pair : pairs) count = std::max<std::size_t>({count, pair.a + 1, pair.b + 1});
    // Each port leads to a lower one of its group, and in the end to the lowest.
    PortIds towards(count, absent);
    const auto lowest = [&](PortId port) {
        if (towards[port] == absent) towards[port] = port;
        while (towards[port] != port) port = towards[port] = towards[towards[port]];
        return port;
    };
    for (const Pair& pair : pairs) {
        const PortId a = lowest(pair.a);
        const PortId b = lowest(pair.b);
        if (pair.symptom < bound) towards[std::max(a, b)] = std::min(a, b);
    }

    std::vector<PortIds> groups;
    std::vector<std::size_t> group_of(count);
    for (PortId port = 0; port < count; ++port) {
        if (towards[port] == absent) continue;
        if (towards[port] == port) {
            group_of[port] = groups.size();
            groups.emplace_back();
        }
        groups[group_of[lowest(port)]].push_back(port);
    }
    std::stable_sort(groups.begin(), groups.end(),
                     [](const PortIds& a, const PortIds& b) { return a.size() > b.size(); });
    return groups;
}

}  // namespace ibp::fabric
