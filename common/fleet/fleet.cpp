#include "fleet/fleet.h"

#include "report/formats.h"

namespace ibp {
namespace {

Fleet::Item item_of(const Finding& finding) {
    return {finding.severity, name_of(finding.code), finding.subject.text(), finding.message,
            remedy_text(finding.remedy)};
}

}  // namespace

void Fleet::add_node(const std::string& node, const Findings& found) {
    State state{verdict_of(found), "", {}, {}};
    for (const Finding& finding : found) state.items.push_back(item_of(finding));
    add_state(node, state);
}

void Fleet::add_between(const Strings& nodes, const Finding& finding) {
    between.emplace_back(item_of(finding), nodes);
}

void Fleet::add_state(const std::string& node, const State& state) {
    for (const Item& item : state.items) {
        // One code can have several causes, which need different fixes.
        const std::string remedy = item.severity == Severity::note ? "" : item.remedy;
        findings[{item.severity, item.code, remedy}][{item.message, item.subject}].push_back(node);
    }
    if (!state.doubt.empty()) doubts[state.doubt].push_back(node);
    const auto [place, is_new] = verdicts.emplace(node, state.verdict);
    if (is_new) {
        if (!state.traits.empty()) alike[state.traits].push_back(node);
        return;
    }
    doubts["repeated"].push_back(node);
    const bool fails = state.verdict == Verdict::fail || place->second == Verdict::fail;
    place->second = fails ? Verdict::fail : Verdict::unknown;
}

Verdict Fleet::verdict() const {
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
