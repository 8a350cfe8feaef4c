#include "jobs/whole_job.h"

#include "fleet/sweep.h"
#include "jobs/slurm.h"
#include "settings/hostlist.h"

namespace ibp {
namespace {

// So that a line fits the 1 KiB or so that every syslog daemon takes.
constexpr std::size_t max_bytes_of_nodes = 600;
constexpr std::size_t max_whole_findings = 64;

// The batch step has told of its own node. After srun's check, each node will tell of itself.
bool is_news(const Finding& finding, const Request& request) {
    if (needs_traffic(finding.code)) return true;
    return request.job.node.empty() ? refuses(request.plan.mode, finding)
                                    : finding.nodes != request.job.node;
}

// Past a number that any caller can take, a finding only adds its nodes to one with its code.
void add_refusal(const Finding& finding, Findings& refusals) {
    Finding* alike = find_where(refusals, [&](const Finding& other) {
        return other.code == finding.code && other.blames_nodes == finding.blames_nodes;
    });
    if (refusals.size() < max_whole_findings || alike == nullptr) {
        return refusals.push_back(finding);
    }
    alike->nodes += "," + finding.nodes;
}

Strings short_host_lists(const Strings& nodes) {
    const std::string list = fold_hosts(nodes);
    if (list.size() <= max_bytes_of_nodes || nodes.size() == 1) return {list};
    Strings lists;
    const auto per_list = static_cast<std::ptrdiff_t>(
        std::max<std::size_t>(1, max_bytes_of_nodes / (nodes[0].size() + 8)));
    for (auto next = nodes.begin(); next != nodes.end();) {
        const auto first = next;
        next += std::min(per_list, nodes.end() - next);
        lists.push_back(fold_hosts({first, next}));
    }
    return lists;
}

}  // namespace

StepReports reports_in(const std::string& output, const Strings& nodes) {
    // srun cuts long lines and mixes the pieces, and it and a site's TaskProlog write there too.
    Sweep sweep;
    ReportAssembler assembler(sweep);
    assembler.feed(output);
    assembler.end_of_file();
    const Fleet fleet = sweep.fleet({});
    StepReports reports{without_notes(findings_in_report(keyed::Json::parse(fleet_as_json(fleet)))),
                        {},
                        !fleet.verdicts.empty()};
    const Strings damaged = value_or(fleet.doubts, "damaged");
    reports.silent = filtered(nodes, [&](const std::string& node) {
        return fleet.verdicts.count(node) == 0 || contains(damaged, node);
    });
    return reports;
}

void add_silence(StepReports& reports, const ChildResult& step) {
    Findings& findings = reports.findings;
    const bool explained =
        has(findings, Code::peer_silent) ||
        (reports.any_came && (step.ok() || (step.status == 1 && !findings.empty())));
    if (reports.silent.empty() && explained) return;
    remove_where(findings, [](const Finding& one) { return one.code == Code::peer_silent; });
    const bool named = reports.any_came && !reports.silent.empty();
    Finding& silence = findings.emplace_back(
        Finding{Code::peer_silent,
                {},
                (named ? "no report came from here (" : "its step gave no full report (") +
                    complaint_of(step) + ")"});
    silence.blames_nodes = false;
    if (named) silence.nodes = fold_hosts(reports.silent);
}

Answer whole_job_answer(const Findings& findings, const Request& request) {
    Answer answer;
    Findings news = filtered(findings, [&](auto& finding) { return is_news(finding, request); });
    for (const Finding& finding : findings) {
        if (refuses(request.plan, finding)) add_refusal(finding, answer.findings);
    }
    for (Finding& finding : news) {
        if (finding.code != Code::peer_silent || !answer.findings.empty()) continue;
        finding.message = "the job goes on without a full check of its nodes: " + finding.message;
    }
    Request without_complaint = request;
    without_complaint.plan.complaint.clear();
    answer.text = job_message(without_complaint, news);
    return answer;
}

// A line for each code and subject, however many ways the nodes have of saying it.
std::vector<LogEntry> whole_job_log(const Findings& findings, const Request& request,
                                    const std::string& outcome) {
    std::map<std::tuple<Severity, std::string, std::string, bool>, std::pair<Finding, Strings>>
        groups;
    for (const Finding& finding : findings) {
        auto& [example, nodes] = groups[{finding.severity, finding.code_name(),
                                         finding.subject.text(), finding.blames_nodes}];
        example = finding;
        if (scope_of(finding.code) != Scope::fabric) extend(nodes, hosts_in(finding.nodes));
    }
    const Mode mode = request.plan.mode;
    const std::string word =
        outcome.empty() ? outcome_of_launch(mode, is_refused(request.plan, findings)) : outcome;
    std::vector<LogEntry> entries;
    for (const auto& [key, group] : groups) {
        const Findings one{group.first};
        for (const std::string& nodes : short_host_lists(group.second)) {
            const std::string line = syslog_line(
                {request.job.job, "job", request.job.user, nodes}, mode, word, one,
                outcome.empty() && refuses(Mode::strict, one[0]) ? one : Findings(),
                one[0].blames_nodes || nodes.empty() ? Strings() : Strings{"blamed=no"});
            entries.push_back({line, true});
        }
    }
    return entries;
}

}  // namespace ibp
