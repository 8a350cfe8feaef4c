#include "fabric/plan/results.h"
#include "judge/census.h"

namespace ibp::fabric {
namespace {

// In a tie, the larger value.
template <class Value>
Value most_common(const std::map<Value, std::size_t>& counts) {
    const auto rarer = [](const auto& a, const auto& b) { return a.second < b.second; };
    return counts.empty() ? Value()
                          : std::max_element(counts.rbegin(), counts.rend(), rarer)->first;
}

std::string link_layers_of(const NodeInfo& node) {
    return join(distinct(mapped(node.ports, &PortInfo::link_layer)), " and ");
}

// A node that failed its own check offers no ports, and has been told why.
bool is_compared(const NodeInfo& node) {
    return !node.name.empty() && node.trouble.empty() &&
           verdict_of(node.findings) == Verdict::pass &&
           !has(node.findings, Code::env_disables_rdma);
}

Finding differs(const Strings& ports, const std::string& message) {
    return {Code::ports_differ, about_ports(ports), message,
            by_administrator("unless the node is meant to differ, compare `ibv_devinfo` there and "
                             "on another node; `min_ports` and `min_rate` make this a failure")};
}

// Jobs work, since ports are paired by their order. A list of devices by name would mislead.
void note_swapped_names(const Network& network, std::vector<Findings>& by_rank) {
    std::map<std::uint32_t, std::pair<Strings, Strings>> renamed;
    for (PortId port = 0; port < network.ports.size(); ++port) {
        const std::string& usual = network.rails[network.rail_of(port)].name;
        if (network.info_of(port).name == usual) continue;
        auto& [own_names, usual_names] = renamed[network.rank_of(port)];
        own_names.push_back(network.info_of(port).name);
        usual_names.push_back(usual);
    }
    for (const auto& [rank, names] : renamed) {
        const auto& [own, usual] = names;
        if (!std::is_permutation(own.begin(), own.end(), usual.begin())) continue;
        const std::string message =
            "in NCCL's order it has " + in_words(own) + " where most nodes have " + in_words(usual);
        const Remedy remedy = by_administrator("give the adapters the same names on every node");
        by_rank[rank].push_back(
            {Code::ports_differ, about_ports(own), message, remedy, "", Severity::note});
    }
}

}  // namespace

void judge_differences(const Network& network, std::vector<Findings>& by_rank) {
    std::map<std::size_t, std::size_t> counts;
    std::map<std::string, std::size_t> layers;
    for (const NodeInfo& node : network.nodes) {
        if (!is_compared(node)) continue;
        ++counts[node.ports.size()];
        if (!node.ports.empty()) ++layers[link_layers_of(node)];
    }
    const std::size_t usual_count = most_common(counts);
    const std::string usual_layers = most_common(layers);
    for (std::size_t rank = 0; rank < network.nodes.size(); ++rank) {
        const NodeInfo& node = network.nodes[rank];
        if (!is_compared(node)) continue;
        const Strings names = mapped(node.ports, &PortInfo::name);
        if (names.size() < usual_count) {
            by_rank[rank].push_back(
                differs(names, "it has " + counted(names.size(), "usable port") +
                                   (names.empty() ? "" : " (" + in_words(names) + ")") +
                                   ", and most nodes have " + std::to_string(usual_count)));
        } else if (!names.empty() && link_layers_of(node) != usual_layers) {
            by_rank[rank].push_back(differs(names, "its ports (" + in_words(names) + ") are " +
                                                       link_layers_of(node) +
                                                       ", and most nodes' are " + usual_layers));
        }
    }

    for (const Rail& rail : network.rails) {
        std::map<std::uint32_t, std::size_t> rates;
        for (const PortId port : rail.ports) ++rates[network.info_of(port).rate];
        rates.erase(0);
        const std::uint32_t usual = most_common(rates);
        for (const PortId port : rail.ports) {
            const PortInfo& info = network.info_of(port);
            if (info.rate == 0 || info.rate == usual) continue;
            by_rank[network.rank_of(port)].push_back(
                differs({info.name}, info.name + " runs at " + thousandths(info.rate) +
                                         " Gb/s, and most of its rail at " + thousandths(usual)));
        }
    }
    note_swapped_names(network, by_rank);
}

}  // namespace ibp::fabric
