#include "fabric/plan/network.h"

namespace ibp::fabric {
namespace {

constexpr std::size_t max_peers = 4;

// For each port, first those to the next port on the rail.
std::vector<std::vector<LinkId>> sound_links(const Network& network) {
    std::vector<std::vector<LinkId>> links(network.ports.size());
    const std::vector<Pairs> rails = pairs_by_rail(network);
    for (const auto end : {&Pair::a, &Pair::b}) {
        for (const Pairs& pairs : rails) {
            for (const Pair& pair : pairs) {
                const bool sound =
                    pair.symptom <= Symptom::datagrams && network.info_of(pair.a).can_connect;
                if (sound && links[pair.*end].size() < max_peers) {
                    links[pair.*end].push_back(pair.last);
                }
            }
        }
    }
    return links;
}

// Spreads the flows from `first` on over four batches for each rail, which is enough for any number
// of nodes. In a small job each flow then has the fabric to itself.
std::vector<FlowBatch> into_batches(const Network& network, std::size_t first) {
    const std::size_t count = network.flows.size() - first;
    std::vector<FlowBatch> batches(
        std::min({count, 4 * network.rails.size(), 4 * max_tested_ports}));
    std::vector<std::vector<std::size_t>> busy(network.nodes.size());
    for (std::size_t flow = first; flow < network.flows.size(); ++flow) {
        auto& sender = busy[network.rank_of(network.flows[flow].from)];
        auto& receiver = busy[network.rank_of(network.flows[flow].to)];
        std::size_t batch = batches.size();
        for (std::size_t i = 0; i < batches.size() && batch == batches.size(); ++i) {
            const std::size_t next = (flow + i) % batches.size();
            if (!contains(sender, next) && !contains(receiver, next)) batch = next;
        }
        if (batch == batches.size()) batches.emplace_back();
        batches[batch].push_back(flow);
        sender.push_back(batch);
        receiver.push_back(batch);
    }
    remove_where(batches, [](const FlowBatch& batch) { return batch.empty(); });
    return batches;
}

std::vector<RailSpeed> figures_of(const Network& network) {
    std::vector<std::vector<std::uint64_t>> rates(network.rails.size());
    for (const Flow& flow : network.flows) {
        if (flow.confirms || flow.bytes_per_second == 0) continue;
        rates[network.rail_of(flow.from)].push_back(flow.bytes_per_second);
    }
    std::vector<RailSpeed> speeds(rates.size());
    for (RailId rail = 0; rail < rates.size(); ++rail) {
        std::vector<std::uint64_t>& sorted = rates[rail];
        if (sorted.empty()) continue;
        std::sort(sorted.begin(), sorted.end());
        const std::uint64_t median = sorted[sorted.size() / 2];
        // Of three flows, one slow port is in two.
        const std::uint64_t usual = sorted.size() > 3 ? median : sorted.back();
        speeds[rail] = {sorted.front(), median, sorted.back(), usual, 0, {}, {}};
    }
    return speeds;
}

bool is_slow(std::uint64_t rate, const RailSpeed& speed) {
    return rate > 0 && rate < speed.usual / 2;
}

// A rail that is slow on every node has no slow port.
void compare_rails(const Network& network, std::vector<RailSpeed>& speeds) {
    const auto rate_of = [&](RailId rail) {
        return speeds[rail].median == 0 ? 0 : network.info_of(network.rails[rail].ports[0]).rate;
    };
    for (RailId rail = 0; rail < speeds.size(); ++rail) {
        std::vector<std::uint64_t> others;
        for (RailId other = 0; other < speeds.size() && rate_of(rail) > 0; ++other) {
            if (other == rail || rate_of(other) != rate_of(rail)) continue;
            others.push_back(speeds[other].median);
        }
        if (others.empty()) continue;
        std::sort(others.begin(), others.end());
        const std::uint64_t usual = others[others.size() / 2];
        if (speeds[rail].most < usual / 2) speeds[rail].of_others = usual;
    }
}

}  // namespace

std::vector<FlowBatch> add_first_flows(Network& network) {
    const auto links = sound_links(network);
    for (PortId port = 0; port < links.size(); ++port) {
        if (links[port].empty()) continue;
        const LinkId link = links[port][0];
        network.flows.push_back({link, port, network.links[link].other_end(port)});
    }
    return into_batches(network, 0);
}

std::vector<FlowBatch> add_confirming_flows(Network& network) {
    const auto links = sound_links(network);
    const std::vector<RailSpeed> speeds = figures_of(network);
    const std::size_t first = network.flows.size();
    std::set<std::pair<PortId, PortId>> added;
    const auto add = [&](LinkId link, PortId from) {
        const PortId to = network.links[link].other_end(from);
        if (added.emplace(from, to).second) network.flows.push_back({link, from, to, true});
    };
    for (std::size_t i = 0; i < first; ++i) {
        const Flow flow = network.flows[i];
        if (!is_slow(flow.bytes_per_second, speeds[network.rail_of(flow.from)])) continue;
        for (const LinkId link : links[flow.from]) add(link, flow.from);
        for (const LinkId link : links[flow.to]) add(link, network.links[link].other_end(flow.to));
    }
    return into_batches(network, first);
}

std::vector<RailSpeed> judge_speed(const Network& network) {
    struct Best {
        std::uint64_t rate = 0;
        std::size_t trials = 0;
        bool repeated = false;

        void add(std::uint64_t more) {
            rate = std::max(rate, more);
            ++trials;
        }
    };
    std::vector<RailSpeed> speeds = figures_of(network);
    const auto speed_at = [&](PortId port) -> auto& { return speeds[network.rail_of(port)]; };
    std::map<std::pair<PortId, PortId>, Best> of_pair;
    for (const Flow& flow : network.flows) {
        if (flow.bytes_per_second > 0) of_pair[{flow.from, flow.to}].add(flow.bytes_per_second);
    }
    // By port, and by whether it sends. Here a trial is a peer.
    std::map<std::pair<PortId, bool>, Best> of_port;
    for (const auto& [ends, best] : of_pair) {
        for (const auto& end : {std::pair(ends.first, true), std::pair(ends.second, false)}) {
            of_port[end].add(best.rate);
            of_port[end].repeated = of_port[end].repeated || best.trials > 1;
        }
    }

    std::set<PortId> blamed;
    for (const auto& [end, best] : of_port) {
        const auto [port, sending] = end;
        if (best.repeated && best.trials > 1 && is_slow(best.rate, speed_at(port)) &&
            blamed.insert(port).second) {
            speed_at(port).slow_ports.push_back({port, sending, best.rate});
        }
    }
    for (const auto& [ends, best] : of_pair) {
        const auto [from, to] = ends;
        if (best.trials > 1 && is_slow(best.rate, speed_at(from)) &&
            blamed.count(from) + blamed.count(to) == 0) {
            speed_at(from).unexplained.push_back({no_link, no_link, from, to, Symptom::none});
        }
    }
    compare_rails(network, speeds);
    return speeds;
}

}  // namespace ibp::fabric
