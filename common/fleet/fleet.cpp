#include "fleet/fleet.h"

#include <tuple>

namespace ibp {

bool FindingOrder::operator()(const Finding& a, const Finding& b) const {
    const auto words = [](const Finding& f) {
        return std::tie(f.severity, f.code, f.later_code, f.remedy.who, f.remedy.text, f.cause,
                        f.remedy.commands, f.message, f.subject.names, f.subject.kind,
                        f.blames_nodes);
    };
    if (words(a) != words(b)) return words(a) < words(b);
    const auto parts = [](const Card& c) {
        return std::tie(c.name, c.model, c.board_id, c.pci_address, c.slot, c.guid, c.firmware);
    };
    return std::lexicographical_compare(
        a.cards.begin(), a.cards.end(), b.cards.begin(), b.cards.end(),
        [&](const Card& x, const Card& y) { return parts(x) < parts(y); });
}

bool NodeResult::operator<(const NodeResult& other) const {
    const auto rest = [](const NodeResult& r) {
        return std::tie(r.verdict, r.doubt, r.probe, r.traits);
    };
    if (rest(*this) != rest(other)) return rest(*this) < rest(other);
    return std::lexicographical_compare(findings.begin(), findings.end(), other.findings.begin(),
                                        other.findings.end(), FindingOrder());
}

void Fleet::add_node(const std::string& node, const Findings& found) {
    add_result(node, {verdict_of(found), "", found});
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
    const auto some_node = [&](Verdict wanted) {
        return any(verdicts, [&](const auto& entry) { return entry.second == wanted; });
    };
    const auto some_between = [&](Severity wanted) {
        return any(between, [&](const auto& entry) { return entry.first.severity == wanted; });
    };
    const Verdict of_log = launches ? launches->verdict() : Verdict::pass;
    if (some_node(Verdict::fail) || some_between(Severity::failure) || of_log == Verdict::fail) {
        return Verdict::fail;
    }
    const bool unsure = some_node(Verdict::unknown) || some_between(Severity::unknown) ||
                        of_log == Verdict::unknown || (verdicts.empty() && !launches) ||
                        !missing.empty() || nameless > 0 || !without_report.empty();
    return unsure ? Verdict::unknown : Verdict::pass;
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
    Strings nodes = missing;
    for (const auto& entry : verdicts) {
        if (entry.second != Verdict::pass) nodes.push_back(entry.first);
    }
    return nodes;
}

}  // namespace ibp
