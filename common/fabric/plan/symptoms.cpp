#include <cerrno>

#include "fabric/plan/network.h"

namespace ibp::fabric {
namespace {

constexpr double tolerable_loss = 0.05;

FlowCounts flow_at(const Link& link, PortId port, std::size_t flow) {
    const std::optional<LinkCounts>& counts = port == link.a ? link.at_a : link.at_b;
    if (!counts) {
        return {static_cast<std::uint8_t>(small_datagrams(link.flows)), full_datagrams, true};
    }
    return flow < counts->flows.size() ? counts->flows[flow] : FlowCounts();
}

bool both_have(const Network& network, const Link& link, bool PortInfo::*ability) {
    return network.info_of(link.a).*ability && network.info_of(link.b).*ability;
}

bool has_two_ways(const Network& network, const Link& link) {
    return network.info_of(link.a).two_ways || network.info_of(link.b).two_ways;
}

// A node that is still waiting to address its peer has sent no datagram.
bool should_have_datagrams(const Network& network, const Link& link) {
    return both_have(network, link, &PortInfo::has_datagrams) && !link.has_error(EINPROGRESS);
}

Symptom seen_in(View view, const Network& network, const Link& link) {
    if (view != View::worst) return symptom_of(network, link, view);
    return std::max({symptom_of(network, link, View::nccl), symptom_of(network, link, View::ucx),
                     symptom_of(network, link, View::all)});
}

Symptom milder_of(const Network& network, const Link& first, const Link& second, View view) {
    const Symptom before = seen_in(view, network, first);
    if (&first == &second) return before;
    const Symptom after = seen_in(view, network, second);
    // The first round is short, so a lossy link can stay just within bounds by luck.
    if (after == Symptom::lossy && loss_of(first) > 0) return after;
    return std::min(before, after);
}

}  // namespace

EndTally tally_at(const Link& link, PortId port, View view) {
    const unsigned sent = small_datagrams(link.flows);
    EndTally tally;
    for (std::size_t flow = 0; flow < link.flows; ++flow) {
        if (view < View::all && flow % 2 != static_cast<std::size_t>(view)) continue;
        const FlowCounts counts = flow_at(link, port, flow);
        if (counts.small > 0) tally.sent += sent;
        tally.small += std::min<unsigned>(counts.small, sent);
        tally.full += counts.full;
        tally.message = tally.message || counts.message;
    }
    return tally;
}

double loss_of(const Link& link, View view) {
    const auto loss_at = [&](PortId port) {
        const EndTally tally = tally_at(link, port, view);
        return tally.sent == 0 ? 1 : static_cast<double>(tally.sent - tally.small) / tally.sent;
    };
    return std::max(loss_at(link.a), loss_at(link.b));
}

unsigned lost_flows(const Network& network, const Link& link) {
    const auto passes = [&](PortId port, std::size_t flow) {
        const FlowCounts counts = flow_at(link, port, flow);
        return (counts.small > 0 || !should_have_datagrams(network, link)) &&
               (counts.message || !both_have(network, link, &PortInfo::can_connect));
    };
    const std::size_t ways = has_two_ways(network, link) ? 2 : 1;
    unsigned lost = 0;
    for (std::size_t way = 0; way < ways && !link.whole(); ++way) {
        unsigned failed = 0;
        for (std::size_t flow = way; flow < link.flows; flow += ways) {
            if (!passes(link.a, flow) || !passes(link.b, flow)) ++failed;
        }
        if (failed < link.flows / ways) lost += failed;
    }
    return lost;
}

Symptom symptom_of(const Network& network, const Link& link, View view) {
    if (link.whole()) return Symptom::none;
    const auto is_used = [&](PortId port) {
        return network.info_of(port).used_by.at(static_cast<std::size_t>(view));
    };
    if (view != View::all && !(has_two_ways(network, link) && is_used(link.a) && is_used(link.b))) {
        return Symptom::none;
    }
    const EndTally at_a = tally_at(link, link.a, view);
    const EndTally at_b = tally_at(link, link.b, view);
    const bool connected = at_a.message && at_b.message;
    const double loss = loss_of(link, view);
    // Under heavy loss the few full datagrams can all be lost by chance.
    if (loss > 0.5 && !connected) return Symptom::cut;
    if ((at_a.full == 0 || at_b.full == 0) && !connected) return Symptom::mtu;
    if (at_a.small == 0 || at_b.small == 0) {
        return should_have_datagrams(network, link) ? Symptom::datagrams : Symptom::none;
    }
    if (loss > tolerable_loss) return Symptom::lossy;
    if (!connected && both_have(network, link, &PortInfo::can_connect)) {
        // What takes some flows of datagrams can take all the connections by chance.
        const unsigned sent =
            small_datagrams(link.flows) * link.flows / (view == View::all ? 1 : 2);
        return std::min(at_a.sent, at_b.sent) < sent ? Symptom::paths : Symptom::cut;
    }
    return lost_flows(network, link) > 0 ? Symptom::paths : Symptom::none;
}

std::set<PortId> idle_front_ends(const Network& network) {
    std::set<PortId> idle, working;
    for (const Link& link : network.links) {
        if (link.round != Phase::first_round || !network.is_evidence(link)) continue;
        for (const PortId port : {link.a, link.b}) {
            if (!network.info_of(port).front_end) continue;
            (symptom_of(network, link) == Symptom::cut ? idle : working).insert(port);
        }
    }
    for (const PortId port : working) idle.erase(port);
    return idle;
}

std::vector<Pairs> pairs_by_rail(const Network& network, View view) {
    const std::set<PortId> idle = idle_front_ends(network);
    std::vector<Pairs> pairs(network.rails.size());
    for (LinkId id = 0; id < network.links.size(); ++id) {
        const Link& link = network.links[id];
        if (link.is_repeat || !network.is_evidence(link) || network.is_across(link) ||
            idle.count(link.a) + idle.count(link.b) > 0) {
            continue;
        }
        const LinkId last = link.repeated_as == no_link ? id : link.repeated_as;
        const Link& repeat = network.links[last];
        const auto symptom = [&](View in) { return milder_of(network, link, repeat, in); };
        if (view < View::all && symptom(View::all) >= Symptom::lossy) continue;
        pairs[network.rail_of(link.a)].push_back({id, last, link.a, link.b, symptom(view)});
    }
    return pairs;
}

std::vector<PortIds> groups_of(const Pairs& pairs, Symptom bound) {
    std::size_t count = 0;
    for (const Pair& pair : pairs) count = std::max<std::size_t>({count, pair.a + 1, pair.b + 1});
    // Each port leads to a lower one of its group, and in the end to the lowest.
    PortIds towards(count, no_port);
    const auto lowest = [&](PortId port) {
        if (towards[port] == no_port) towards[port] = port;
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
        if (towards[port] == no_port) continue;
        if (towards[port] == port) {
            group_of[port] = groups.size();
            groups.emplace_back();
        }
        groups[group_of[lowest(port)]].push_back(port);
    }
    sort_by(
        groups, [](const PortIds& group) { return group.size(); }, std::greater<>());
    return groups;
}

}  // namespace ibp::fabric
