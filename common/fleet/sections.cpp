#include "fleet/sections.h"

#include <cstring>
#include <set>
#include <tuple>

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
    const auto extend = [&](Strings& list) { list.insert(list.end(), nodes.begin(), nodes.end()); };
    section.variants.emplace_back(&finding, &nodes);
    extend(section.nodes);
    extend(section.messages[finding.message]);
    for (const std::string& name : finding.subject.names) extend(section.subjects[name]);
}

}  // namespace

std::vector<Section> sections_of(const Fleet& fleet) {
    std::vector<Section> sections;
    for (const auto& [finding, nodes] : fleet.findings) {
        if (sections.empty() || !share_a_section(sections.back().first(), finding)) {
            sections.emplace_back();
        }
        add_variant(sections.back(), finding, nodes);
    }
    std::stable_sort(sections.begin(), sections.end(), [](const Section& a, const Section& b) {
        return a.first().code_name() < b.first().code_name();
    });
    for (const auto& [finding, nodes] : fleet.between) {
        add_variant(sections.emplace_back(), finding, nodes);
    }
    std::stable_sort(sections.begin(), sections.end(), [](const Section& a, const Section& b) {
        return a.first().severity < b.first().severity;
    });
    return sections;
}

std::vector<NodeCard> cards_of(const Fleet& fleet) {
    std::vector<NodeCard> cards;
    std::set<std::pair<std::string, std::string_view>> listed;
    const auto add = [&](const std::string& node, const Finding& finding) {
        const auto probe = fleet.probes.find(node);
        for (const Card& card : finding.cards) {
            if (finding.severity == Severity::note || !listed.emplace(node, card.name).second) {
                continue;
            }
            cards.push_back(
                {node, &card, finding.severity, probe == fleet.probes.end() ? "" : probe->second});
        }
    };
    for (const auto& [finding, nodes] : fleet.findings) {
        for (const std::string& node : nodes) add(node, finding);
    }
    for (const auto& [finding, nodes] : fleet.between) add(fold_hosts(nodes), finding);
    std::stable_sort(cards.begin(), cards.end(), [](const NodeCard& a, const NodeCard& b) {
        return a.worst != b.worst ? a.worst < b.worst
                                  : strverscmp(a.node.c_str(), b.node.c_str()) < 0;
    });
    return cards;
}

}  // namespace ibp
