#include "fleet/fleet.h"

#include <set>
#include <tuple>

#include "os/identity.h"
#include "settings/hostlist.h"

namespace ibp {
namespace {

bool share_a_section(const Finding& a, const Finding& b) {
    const auto details = [](const Finding& f) {
        return std::tie(f.remedy.who, f.remedy.text, f.cause, f.remedy.commands);
    };
    return a.severity == b.severity && a.code_name() == b.code_name() &&
           (a.severity == Severity::note || details(a) == details(b));
}

void add_variant(Section& section, const Finding& finding, const Strings& nodes) {
    section.variants.emplace_back(&finding, &nodes);
    extend(section.nodes, nodes);
    extend(section.messages[finding.message], nodes);
    for (const std::string& name : finding.subject.names) extend(section.subjects[name], nodes);
}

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
        return comes_before(a.first, b.first);
    };
    Traits usual;
    for (const auto& [trait, values] : votes) {
        usual[trait] = std::max_element(values.begin(), values.end(), is_rarer)->first;
    }
    return usual;
}

// Either the ports' names, or all else.
void compare(const NodeFamily& family, const Traits& usual, bool names, DifferingNodes& found) {
    for (const auto& [traits, nodes] : family) {
        for (const auto& [trait, value] : *traits) {
            if ((trait == "port_names") != names || value == usual.at(trait)) continue;
            extend(found[{trait, value, usual.at(trait)}], nodes);
        }
    }
}

void compare_family(const NodeFamily& family, DifferingNodes& found) {
    const Traits usual = usual_traits(family);
    compare(family, usual, false, found);
    // A node that lacks a port lacks its name too, and that is no second difference.
    NodeFamily complete;
    for (const auto& kind : family) {
        const std::string ports = value_or(*kind.first, "usable_ports");
        if (!ports.empty() && ports == usual.at("usable_ports")) complete.insert(kind);
    }
    compare(complete, usual_traits(complete), true, found);
}

}  // namespace

bool operator<(const Card& a, const Card& b) {
    return a.name != b.name ? a.name < b.name : a.details() < b.details();
}

bool operator<(const Finding& a, const Finding& b) {
    const auto parts = [](const Finding& f) {
        return std::tie(f.severity, f.code, f.later_code, f.remedy.who, f.remedy.text, f.cause,
                        f.remedy.commands, f.message, f.subject.names, f.subject.kind,
                        f.blames_nodes, f.expects_repair, f.cards);
    };
    return parts(a) < parts(b);
}

bool NodeResult::operator<(const NodeResult& other) const {
    return std::tie(verdict, doubt, probe, traits, findings) <
           std::tie(other.verdict, other.doubt, other.probe, other.traits, other.findings);
}

void Fleet::add_between(const Strings& nodes, Finding finding) {
    finding.blames_nodes = false;
    between.emplace_back(std::move(finding), nodes);
}

void Fleet::add_result(const std::string& node, const NodeResult& result) {
    for (const Finding& finding : result.findings) {
        findings[finding].push_back(node);
        if (!finding.cards.empty()) probes[node] = result.probe;
    }
    if (!result.doubt.empty()) doubts[result.doubt].push_back(node);
    const auto [place, is_new] = verdicts.emplace(node, result.verdict);
    if (is_new) {
        if (!result.traits.empty()) alike[result.traits].push_back(node);
        return;
    }
    doubts["repeated"].push_back(node);
    place->second = worse_of(worse_of(place->second, result.verdict), Verdict::unknown);
}

Verdict Fleet::own_verdict() const {
    const bool has_gaps = (verdicts.empty() && !launches) || !missing.empty() || nameless > 0 ||
                          !without_report.empty();
    Verdict worst = has_gaps ? Verdict::unknown : Verdict::pass;
    for (const auto& entry : verdicts) worst = worse_of(worst, entry.second);
    for (const auto& entry : between) worst = worse_of(worst, verdict_of({entry.first}));
    return launches ? worse_of(worst, launches->verdict()) : worst;
}

Strings Fleet::nodes_with(Verdict verdict) const {
    Strings nodes;
    for (const auto& entry : verdicts) {
        if (entry.second == verdict) nodes.push_back(entry.first);
    }
    return nodes;
}

Strings Fleet::nodes_to_avoid() const {
    // A log tells of the past.
    if (is_only_a_log()) return {};
    return joined(missing, joined(nodes_with(Verdict::fail), nodes_with(Verdict::unknown)));
}

std::vector<Section> sections_of(const Fleet& fleet) {
    std::vector<Section> sections;
    for (const auto& [finding, nodes] : fleet.findings) {
        if (sections.empty() || !share_a_section(sections.back().first(), finding)) {
            sections.emplace_back();
        }
        add_variant(sections.back(), finding, nodes);
    }
    sort_by(sections, [](const Section& section) { return section.first().code_name(); });
    for (const auto& [finding, nodes] : fleet.between) {
        add_variant(sections.emplace_back(), finding, nodes);
    }
    sort_by(sections, [](const Section& section) { return section.first().severity; });
    return sections;
}

std::vector<NodeCard> cards_of(const Fleet& fleet) {
    std::vector<NodeCard> cards;
    std::set<std::pair<std::string, std::string_view>> listed;
    const auto add = [&](const std::string& node, const Finding& finding) {
        if (finding.severity == Severity::note) return;
        for (const Card& card : finding.cards) {
            if (!listed.emplace(node, card.name).second) continue;
            cards.push_back({node, &card, finding.severity, value_or(fleet.probes, node)});
        }
    };
    for (const auto& [finding, nodes] : fleet.findings) {
        for (const std::string& node : nodes) add(node, finding);
    }
    for (const auto& [finding, nodes] : fleet.between) add(fold_hosts(nodes), finding);
    std::stable_sort(cards.begin(), cards.end(), [](const NodeCard& a, const NodeCard& b) {
        return a.worst != b.worst ? a.worst < b.worst : comes_before(a.node, b.node);
    });
    return cards;
}

std::map<std::string, Strings> modes_of(const Fleet& fleet) {
    std::map<std::string, Strings> modes;
    for (const auto& [traits, nodes] : fleet.alike) {
        if (traits.count("mode") > 0) extend(modes[traits.at("mode")], nodes);
    }
    return modes;
}

std::string shape_of(const std::string& host) {
    std::string shape;
    for (const char c : lower(short_name(host))) {
        if (!contains(decimal_digits, c)) {
            shape += c;
        } else if (shape.empty() || shape.back() != '#') {
            shape += '#';
        }
    }
    return shape;
}

DifferingNodes differences_of(const Fleet& fleet) {
    std::map<std::string, NodeFamily> families;
    for (const auto& [traits, nodes] : fleet.alike) {
        for (const std::string& node : nodes) families[shape_of(node)][&traits].push_back(node);
    }
    DifferingNodes found;
    for (const auto& [shape, family] : families) {
        if (family.size() > 1) compare_family(family, found);
    }
    return found;
}

}  // namespace ibp
