#include "fleet/differences.h"

#include <cstring>

#include "fleet/host_set.h"

namespace ibp {
namespace {

// Nodes that are named alike, by their traits.
using NodeFamily = std::map<const Traits*, Strings>;

// From each trait to the value that most nodes have. In a tie the larger value is the usual one.
Traits usual_traits(const NodeFamily& family) {
    std::map<std::string, std::map<std::string, std::size_t>> votes;
    for (const auto& [traits, nodes] : family) {
        for (const auto& [trait, value] : *traits) votes[trait][value] += nodes.size();
    }
    const auto is_rarer = [](const auto& a, const auto& b) {
        if (a.second != b.second) return a.second < b.second;
        return strverscmp(a.first.c_str(), b.first.c_str()) < 0;
    };
    Traits usual;
    for (const auto& [trait, values] : votes) {
        usual[trait] = std::max_element(values.begin(), values.end(), is_rarer)->first;
    }
    return usual;
}

// By trait, value and usual value, so that families with the same difference share a line.
using DifferingNodes = std::map<std::tuple<std::string, std::string, std::string>, Strings>;

// Either the ports' names, or all else.
void compare(const NodeFamily& family, const Traits& usual, bool names, DifferingNodes& found) {
    for (const auto& [traits, nodes] : family) {
        for (const auto& [trait, value] : *traits) {
            if ((trait == "port_names") != names || value == usual.at(trait)) continue;
            Strings& list = found[{trait, value, usual.at(trait)}];
            list.insert(list.end(), nodes.begin(), nodes.end());
        }
    }
}

void compare_family(const NodeFamily& family, DifferingNodes& found) {
    const Traits usual = usual_traits(family);
    compare(family, usual, false, found);
    // A node that lacks a port lacks its name too, and that is no second difference.
    NodeFamily complete;
    for (const auto& kind : family) {
        if (kind.first->at("usable_ports") == usual.at("usable_ports")) complete.insert(kind);
    }
    compare(complete, usual_traits(complete), true, found);
}

}  // namespace

std::vector<Difference> differences_of(const Fleet& fleet) {
    std::map<std::string, NodeFamily> families;
    for (const auto& [traits, nodes] : fleet.alike) {
        for (const std::string& node : nodes) families[shape_of(node)][&traits].push_back(node);
    }
    DifferingNodes found;
    for (const auto& [shape, family] : families) {
        if (family.size() > 1) compare_family(family, found);
    }
    std::vector<Difference> differences;
    for (auto& [key, nodes] : found) {
        const auto& [trait, value, usual] = key;
        differences.push_back({trait, value, usual, std::move(nodes)});
    }
    return differences;
}

}  // namespace ibp
