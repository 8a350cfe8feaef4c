#include "jobs/whole_job.h"

#include <nlohmann/json.hpp>

#include "settings/hostlist.h"

namespace ibp {
namespace {

constexpr std::size_t max_told = 8;
// So that a line fits the 1 KiB or so that every syslog daemon takes.
constexpr std::size_t max_bytes_of_nodes = 600;

// What no node's own check can have told the job.
bool is_about_traffic(Code code) {
    return contains(std::array{Code::link_unreachable, Code::link_mtu, Code::link_lossy,
                               Code::fabric_split, Code::ports_differ, Code::peer_silent},
                    code);
}

// A rank may be silent only because its node's prolog is slow.
bool is_refused_in(Mode mode, const JobFinding& finding) {
    if (finding.severity > Severity::unknown || finding.code == Code::peer_silent) return false;
    return mode >= Mode::strict || (mode == Mode::fix && finding.code == Code::memlock_low);
}

bool is_told(const JobFinding& finding, const LaunchRequest& request) {
    const Plan& plan = request.plan;
    const Severity least = plan.strict() ? Severity::warning : Severity::unknown;
    if (!plan.raises() || finding.severity > least) return false;
    if (is_about_traffic(finding.code)) return true;
    // The batch step has told of its own node. After srun's check, each node will tell of itself.
    return request.audience.node.empty() ? is_refused_in(plan.mode, finding)
                                         : finding.nodes != Strings{request.audience.node};
}

std::string told_lines(const JobFinding& finding, bool refuses) {
    const std::string from =
        "ib-preflight: " + (finding.nodes.empty() ? "" : fold_hosts(finding.nodes) + ": ");
    const std::string said = finding.message + " [" + name_of(finding.code) + "]\n";
    if (finding.code == Code::peer_silent) {
        return from + "warning: the job goes on without a full check of its nodes: " + said;
    }
    const std::size_t colon = std::min(finding.remedy.find(':'), finding.remedy.size());
    return from + (refuses ? "job refused: " : "warning: ") + said + "  fix (" +
           finding.remedy.substr(0, colon) + ")" + finding.remedy.substr(colon) + "\n";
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

JobFinding finding_from(const nlohmann::json& item, Code code) {
    const auto text = [&](const char* key) { return printable(item.at(key).get<std::string>()); };
    JobFinding finding{code, Severity::note,  hosts_in(text("nodes")),
                       {},   text("message"), text("remedy")};
    for (const Severity severity : {Severity::failure, Severity::unknown, Severity::warning}) {
        if (text("severity") == name_of(severity)) finding.severity = severity;
    }
    for (const nlohmann::json& subject : item.at("subjects")) {
        finding.subjects.push_back(printable(subject.at("subject").get<std::string>()));
    }
    return finding;
}

}  // namespace

std::optional<std::vector<JobFinding>> read_job_findings(const std::string& output) {
    // srun and a site's TaskProlog write there too.
    for (const std::string& line : split(output, '\n')) {
        if (!starts_with(line, "{")) continue;
        try {
            const auto report = nlohmann::json::parse(line);
            std::vector<JobFinding> findings;
            for (const nlohmann::json& item : report.at("findings")) {
                const auto code = parse_code(item.at("code").get<std::string>());
                if (code) findings.push_back(finding_from(item, *code));
            }
            return findings;
        } catch (const nlohmann::json::exception&) {
            continue;
        }
    }
    return std::nullopt;
}

LaunchAnswer whole_job_answer(const std::vector<JobFinding>& findings,
                              const LaunchRequest& request) {
    const Plan& plan = request.plan;
    LaunchAnswer answer;
    Strings avoid;
    std::size_t told = 0;
    bool told_refusal = false;
    bool fix_refuses = false;
    for (const JobFinding& finding : findings) {
        const bool refuses = plan.may_refuse() && is_refused_in(plan.mode, finding);
        if (refuses) answer.causes.push_back({name_of(finding.code), fold_hosts(finding.nodes)});
        if (refuses && other_nodes_may_lack(finding.code)) {
            avoid.insert(avoid.end(), finding.nodes.begin(), finding.nodes.end());
        }
        fix_refuses = fix_refuses || is_refused_in(Mode::fix, finding);
        if (!is_told(finding, request) || told++ >= max_told) continue;
        answer.message += told_lines(finding, refuses);
        told_refusal = told_refusal || refuses;
    }
    answer.refused = !answer.causes.empty();
    if (told > max_told) {
        answer.message += "  and " + counted(told - max_told, "other finding") +
                          ", which `ib-preflight fabric` shows\n";
    }
    if (told_refusal) {
        const std::string exclude =
            avoid.empty() ? "" : "--exclude=" + shell_word(fold_hosts(avoid));
        answer.message +=
            way_on(plan.settings(), {"", request.audience.mode_option, exclude}, fix_refuses) +
            "\n";
    }
    return answer;
}

std::vector<LogEntry> whole_job_log(const std::vector<JobFinding>& findings,
                                    const LaunchRequest& request) {
    const bool refused = whole_job_answer(findings, request).refused;
    std::vector<LogEntry> entries;
    for (const JobFinding& finding : findings) {
        if (finding.severity > Severity::warning) continue;
        const std::string code = name_of(finding.code);
        JobName name = request.job;
        name.step = "job";
        const bool names_nodes = finding.code != Code::fabric_split;
        for (const std::string& nodes : short_host_lists(names_nodes ? finding.nodes : Strings())) {
            name.node = nodes;
            entries.push_back({launch_fields(name, request.plan.mode, refused, {code}) + " " +
                                   strict_fields(name, finding.subjects,
                                                 is_refused_in(Mode::strict, finding) ? code : ""),
                               true});
        }
    }
    return entries;
}

}  // namespace ibp
