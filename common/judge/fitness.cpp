// What `health` makes of a failure.

#include <cerrno>

#include "judge/judge.h"
#include "judge/rules.h"
#include "settings/plan.h"

namespace ibp {
namespace {

// The site lets a group or an owner use the device, and `health_user` is not among them.
bool open_to_some_users(const Adapter& adapter) {
    const DeviceNode& node = adapter.node;
    return adapter.trial.error == EACCES &&
           (node.owner != 0 || (node.group != 0 && (node.mode & 0070) != 0));
}

void soften(Finding& finding, const Facts& facts) {
    const auto any_adapter = [&](auto test) {
        return facts.survey && any(facts.survey->adapters, test);
    };
    const auto stopped = [&](const Adapter& adapter) { return stopped_by_limit(adapter, facts); };
    const auto open_to_others = [&](const Adapter& adapter) {
        return finding.subject.is_about(adapter.name) && open_to_some_users(adapter);
    };
    switch (entry_of(finding.code).in_health) {
        case InHealth::same:
            break;
        case InHealth::warning:
            finding.severity = Severity::warning;
            break;
        case InHealth::if_schedulers_limit:
            if (one_of(facts.limits.value_or(Limits()).origin.program, {"slurmd", "pbs_mom"})) {
                break;
            }
            finding.severity = any_adapter(stopped) ? Severity::unknown : Severity::warning;
            break;
        case InHealth::if_for_all_users:
            if (!any_adapter(open_to_others)) break;
            finding.severity = Severity::unknown;
            finding.remedy =
                by_administrator("set health_user to a user who is meant to have the device");
            break;
    }
}

}  // namespace

void judge_fitness(Findings& findings, const Facts& facts, const Configuration& configuration) {
    for (Finding& finding : findings) {
        if (finding.severity == Severity::failure) soften(finding, facts);
    }
    apply_site_choices(findings, configuration.settings);
    if (configuration.problems.empty()) return;
    // The word that could not be read may be the very one that excuses a fault, on every node.
    for (Finding& finding : findings) {
        finding.severity = std::max(finding.severity, Severity::unknown);
        if (finding.code == Code::config_invalid && probe_in_doubt(configuration)) {
            finding.severity = Severity::unknown;  // nothing was checked
        }
    }
    sort_worst_first(findings);
}

}  // namespace ibp
