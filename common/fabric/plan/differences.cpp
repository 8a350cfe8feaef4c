#include "fabric/plan/differences.h"

#include <map>
#include <set>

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

std::string link_layers_of(const Card& card) {
    std::set<std::string> layers;
    for (const PortCard& port : card.ports) layers.insert(port.link_layer);
    return join({layers.begin(), layers.end()}, " and ");
}

Strings port_names(const Card& card) {
    Strings names;
    for (const PortCard& port : card.ports) names.push_back(port.name);
    return names;
}

// A node that failed its own check offers no ports, and has been told why.
bool is_compared(const Card& card) {
    return !card.node.empty() && card.trouble.empty() && !has(card.findings, Severity::failure) &&
           !has(card.findings, Severity::unknown) && !has(card.findings, Code::env_disables_rdma);
}

Finding differs(const Strings& ports, const std::string& message) {
    return {Code::ports_differ,
            {Subject::ports, ports},
            message,
            by_administrator("unless the node is meant to differ, compare `ibv_devinfo` there and "
                             "on another node; `min_ports` and `min_rate` make this a failure")};
}

}  // namespace

void judge_differences(const Network& network, std::vector<Findings>& by_rank) {
    std::map<std::size_t, std::size_t> counts;
    std::map<std::string, std::size_t> layers;
    for (const Card& card : network.cards) {
        if (!is_compared(card)) continue;
        ++counts[card.ports.size()];
        if (!card.ports.empty()) ++layers[link_layers_of(card)];
    }
    const std::size_t usual_count = most_common(counts);
    const std::string usual_layers = most_common(layers);
    for (std::size_t rank = 0; rank < network.cards.size(); ++rank) {
        const Card& card = network.cards[rank];
        if (!is_compared(card)) continue;
        const Strings names = port_names(card);
        if (names.size() < usual_count) {
            by_rank[rank].push_back(
                differs(names, "it has " + counted(names.size(), "usable port") +
                                   (names.empty() ? "" : " (" + in_words(names) + ")") +
                                   ", and most nodes have " + std::to_string(usual_count)));
        } else if (!names.empty() && link_layers_of(card) != usual_layers) {
            by_rank[rank].push_back(differs(names, "its ports (" + in_words(names) + ") are " +
                                                       link_layers_of(card) +
                                                       ", and most nodes' are " + usual_layers));
        }
    }

    for (const Rail& rail : network.rails) {
        std::map<std::uint32_t, std::size_t> rates;
        for (const PortId port : rail.ports) ++rates[network.card_of(port).rate];
        rates.erase(0);
        const std::uint32_t usual = most_common(rates);
        for (const PortId port : rail.ports) {
            const PortCard& card = network.card_of(port);
            if (card.rate == 0 || card.rate == usual) continue;
            by_rank[network.ports[port].rank].push_back(
                differs({card.name}, card.name + " runs at " + thousandths(card.rate) +
                                         " Gb/s, and most of its rail at " + thousandths(usual)));
        }
    }
}

}  // namespace ibp::fabric
