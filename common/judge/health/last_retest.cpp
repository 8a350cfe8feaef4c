#include "judge/health/last_retest.h"

#include "model/counters.h"
#include "model/finding_json.h"
#include "settings/findings.h"
#include "settings/hostlist.h"
#include "text/formats.h"

namespace ibp {

namespace {

constexpr std::size_t most_resumes_in_a_day = 3;

bool is_a_bad_link(const Finding& finding) {
    return finding.severity == Severity::failure && finding.blames_nodes &&
           scope_of(finding.code) == Scope::link;
}

// Warnings about the network as a whole, or about the node alone, leave its links proven.
bool casts_doubt(const Finding& finding) {
    return finding.severity <= Severity::unknown ||
           (finding.severity == Severity::warning &&
            (scope_of(finding.code) == Scope::link || finding.code == Code::fabric_split));
}

std::string error_line(const std::string& what) { return "ERROR ib-preflight: " + what; }
RetestVerdict inconclusive(const std::string& why) { return {"UNKNOWN ib-preflight: " + why}; }

// The ports of this node in the report's list `key`.
Strings ports_under(const keyed::Json& report, const char* key, const std::string& node) {
    Strings ports;
    for (const keyed::Json& entry : report.value(key, keyed::Json::array())) {
        if (contains(hosts_in(entry.value("nodes", "")), node)) {
            ports.push_back(entry.value("port", ""));
        }
    }
    return ports;
}

// Empty if the traffic showed all that a pass needs.
std::string gap_in(const keyed::Json& report, const std::string& node, const LastRetest& last) {
    if (ports_under(report, "rails", node).empty()) return "none of its ports was tested";
    for (const std::string& port : ports_under(report, "not_tested", node)) {
        const auto was_bad = [&](const Finding& old) { return contains(old.subject.names, port); };
        if (any(last.faults, was_bad)) return port + " failed before, and was not tested";
    }
    return "";
}

}  // namespace

LastRetest read_last_retest(const std::string& text) {
    return keyed::parse<LastRetest>(text).value_or(LastRetest());
}

RetestVerdict judge_retest(const RetestEvidence& evidence, const LastRetest& last) {
    const keyed::Json report = keyed::Json::parse(evidence.report);
    Findings own;
    Strings bad_ports_of_peers;
    for (const Finding& finding : findings_in_report(report)) {
        const Strings nodes = hosts_in(finding.nodes);
        // A peer that drops out may leave this node's failed links without a verdict.
        if (contains(nodes, evidence.node) || finding.code == Code::peer_silent) {
            own.push_back(finding);
        }
        if (is_a_bad_link(finding) && nodes != Strings{evidence.node}) {
            extend(bad_ports_of_peers, finding.subject.names);
        }
    }
    const Findings faults = filtered(own, [&](const Finding& finding) {
        const auto fails_on_a_peer = [&](auto& port) { return contains(bad_ports_of_peers, port); };
        return is_a_bad_link(finding) && !any(finding.subject.names, fails_on_a_peer);
    });
    if (!faults.empty()) {
        return {error_line(faults[0].code_name() + ": " + faults[0].message),
                keyed::write(LastRetest{faults, evidence.time, last.resumed})};
    }
    if (!starts_with(evidence.own_line, "OK")) return {evidence.own_line};
    if (any(own, is_a_bad_link)) {
        return inconclusive("a peer fails on the same rail, so a switch may be at fault");
    }
    if (const Finding* doubt = find_where(own, casts_doubt)) {
        return inconclusive(doubt->code_name() + ": " + doubt->message);
    }
    const std::string gap = gap_in(report, evidence.node, last);
    if (!gap.empty()) return inconclusive(gap);

    const auto is_recent = [&](auto time) { return std::abs(evidence.time - time) < one_day; };
    LastRetest next{{}, evidence.time, filtered(last.resumed, is_recent)};
    const bool is_worn = evidence.resumes && next.resumed.size() >= most_resumes_in_a_day;
    if (evidence.resumes && !is_worn) next.resumed.push_back(evidence.time);
    return {is_worn ? error_line("it is sound now, but retest has resumed it " +
                                 counted(next.resumed.size(), "time") + " within a day")
                    : "OK ib-preflight",
            last.faults.empty() && !evidence.resumes ? "" : keyed::write(next)};
}

void add_faults_of(const LastRetest& last, const std::string& node,
                   const Configuration& configuration, Findings& findings) {
    if (last.faults.empty()) return;
    for (Finding fault : last.faults) {
        fault.nodes.clear();
        fault.message += " (by the retest of " + time_text(last.time, "%F %R") + " UTC)";
        fault.remedy.text += "; after the repair, retest the node";
        fault.remedy.commands.push_back("ib-preflight retest --resume " + shell_word(node));
        // As with any failure, the line that could not be read may be the one that excuses it.
        if (!configuration.problems.empty()) fault.severity = Severity::unknown;
        findings.push_back(fault);
    }
    apply_site_choices(findings, configuration.settings);
}

}  // namespace ibp
