#include <map>

#include "fabric/plan/network.h"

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

}  // namespace ibp::fabric
