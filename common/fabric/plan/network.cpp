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
            network.rails[rail_named(name, link_layer)].usual = true;
        }
    }

    for (std::uint32_t rank = 0; rank < network.nodes.size(); ++rank) {
        const NodeInfo& node = network.nodes[rank];
        if (!node.trouble.empty()) continue;
        for (const auto& [link_layer, names] : layouts_of(node)) {
            const Strings rails = rail_names(names, usual.at(link_layer));
            const bool guessed = names.size() != usual.at(link_layer).size();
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

std::vector<SeatPair> first_links(const Bulletin& bulletin) {
    std::map<std::uint16_t, std::vector<Seat>> rails;
    for (const NodesAlike& group : bulletin.groups) {
        for (std::uint32_t rank = 0; rank < 64 * group.ranks.words.size(); ++rank) {
            for (std::size_t port = 0; group.ranks.has(rank) && port < group.rails.size(); ++port) {
                rails[group.rails[port]].push_back({rank, static_cast<std::uint8_t>(port)});
            }
        }
    }
    rails.erase(0);
    std::vector<SeatPair> links;
    for (auto& entry : rails) {
        std::vector<Seat>& seats = entry.second;
        sort_by(seats, &Seat::rank);
        const std::size_t count = seats.size();
        // Even, so that where odd and even nodes are on two switches each set stays joined.
        const std::size_t far = std::max<std::size_t>(count / 6, 1) * 2;
        for (const std::size_t distance : {std::size_t{1}, far}) {
            if (2 * distance > count) continue;
            // Halfway round, each link would come up twice.
            for (std::size_t i = 0; i < (2 * distance == count ? distance : count); ++i) {
                links.push_back({seats[i], seats[(i + distance) % count]});
            }
        }
    }
    extend(links, bulletin.across);
    return links;
}

std::vector<LinkEnd> first_ends(const Bulletin& bulletin, std::uint32_t rank) {
    std::vector<LinkEnd> ends;
    LinkId link = 0;
    for (const auto& [a, b] : first_links(bulletin)) {
        if (a.rank == rank) ends.push_back({link, a.port, b});
        if (b.rank == rank) ends.push_back({link, b.port, a});
        ++link;
    }
    return ends;
}

}  // namespace ibp::fabric
