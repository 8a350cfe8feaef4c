#include "judge/judge.h"

#include <cerrno>

#include "judge/rules.h"

namespace ibp {
namespace {

void sort_worst_first(Findings& findings) {
    std::stable_sort(findings.begin(), findings.end(),
                     [](const Finding& a, const Finding& b) { return a.severity < b.severity; });
}

Findings completed(Findings findings, const Configuration& configuration) {
    for (const Problem& problem : configuration.problems) {
        findings.push_back(
            {Code::config_invalid, problem.where, problem.where + ": " + problem.what,
             by_administrator("correct it, then confirm with `ib-preflight config`")});
    }
    const auto ignored = [&](const Finding& finding) {
        return contains(configuration.settings.ignore, finding.code);
    };
    findings.erase(std::remove_if(findings.begin(), findings.end(), ignored), findings.end());
    sort_worst_first(findings);
    return findings;
}

// The site lets a group or an owner use the device, and `health_user` is not among them.
bool open_to_some_users(const Adapter& adapter) {
    const DeviceNode& node = adapter.node;
    return adapter.trial.error == EACCES &&
           (node.owner != 0 || (node.group != 0 && (node.mode & 0070) != 0));
}

}  // namespace

Judgement judge(const Facts& facts, const Configuration& configuration, bool strict) {
    const Settings& settings = configuration.settings;
    Findings findings;
    if (facts.limits) judge_raise(*facts.limits, findings);
    if (!facts.survey) return {completed(findings, configuration), false};

    const Census census(*facts.survey, settings);
    const Evidence evidence{facts, *facts.survey, settings, census};
    const bool wanted =
        census.has_rdma || settings.expects_rdma() || (strict && settings.min_ports != 0);
    if (wanted || !facts.survey->finished) {
        judge_memlock(evidence, findings);
        judge_unfinished(evidence, findings);
    }
    if (wanted && (settings.probe != Depth::none || !facts.limits)) {
        judge_adapters(evidence, findings);
        judge_supply(evidence, findings);
        judge_ports(evidence, findings);
        judge_environment(evidence, findings);
        judge_host(evidence, findings);
    }
    return {completed(findings, configuration), census.has_rdma};
}

void judge_fitness(Findings& findings, const Facts& facts, const Configuration& configuration) {
    const std::vector<Adapter> adapters = facts.survey.value_or(Survey()).adapters;
    const Origin origin = facts.limits.value_or(Limits()).origin;
    for (Finding& finding : findings) {
        if (finding.severity != Severity::failure) continue;
        const auto some_may_use_it = [&](const Adapter& adapter) {
            return contains(split(finding.subject, ','), adapter.name) &&
                   open_to_some_users(adapter);
        };
        if (finding.code == Code::no_subnet_manager) {
            // It can hit every node at once.
            finding.severity = Severity::warning;
        } else if (finding.code == Code::memlock_low &&
                   !one_of(origin.program, {"slurmd", "pbs_mom"})) {
            // This is the limit of whatever started `health`, and says nothing about jobs.
            const bool stopped = any(adapters, [&](const Adapter& adapter) {
                return stopped_by_limit(adapter.trial, facts);
            });
            finding.severity = stopped ? Severity::unknown : Severity::warning;
        } else if (finding.code == Code::device_denied && any(adapters, some_may_use_it)) {
            finding.severity = Severity::unknown;
            finding.remedy =
                by_administrator("set health_user to a user who is meant to have the device");
        } else if (!configuration.problems.empty()) {
            // The voided line may be the very one that excuses this fault, on every node.
            finding.severity = Severity::unknown;
        }
    }
    sort_worst_first(findings);
}

Verdict verdict_of(const Findings& findings) {
    if (has(findings, Severity::failure)) return Verdict::fail;
    return has(findings, Severity::unknown) ? Verdict::unknown : Verdict::pass;
}

std::string name_of(Verdict verdict) {
    if (verdict == Verdict::pass) return "pass";
    return verdict == Verdict::fail ? "fail" : "unknown";
}

}  // namespace ibp
