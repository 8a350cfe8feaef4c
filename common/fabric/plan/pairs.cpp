#include "fabric/plan/pairs.h"

namespace ibp::fabric {
namespace {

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
