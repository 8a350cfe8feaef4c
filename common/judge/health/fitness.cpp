#include "judge/health/fitness.h"

#include "judge/rules.h"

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
    // A cgroup is that of whatever started `health`, as when Slurm runs its prolog in the job.
    const auto by_cgroup = [&](const Adapter& adapter) {
        return finding.subject.is_about(adapter.name) &&
               (withheld(adapter) || !adapter.exhausted_cgroup.empty());
    };
    if (any_adapter(by_cgroup)) finding.severity = Severity::unknown;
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

// Of the faults that plain `health` does not fail, those for which `strict` refuses every job here.
bool stops_every_strict_job(const Finding& finding, const Census& census) {
    if (finding.severity == Severity::unknown) return true;
    // An active sibling shows that the subnet manager is not down for every node at once.
    return finding.severity == Severity::failure && finding.code == Code::no_subnet_manager &&
           any(census.ports, [](const PortView& view) {
               return view.counts && view.active() && !view.port->ethernet();
           });
}

Judgement judge_for_all_users(const Facts& facts, const Configuration& configuration,
                              bool as_strict) {
    Judgement judgement = judge(facts, configuration, as_strict);
    for (Finding& finding : judgement.findings) {
        if (as_strict && judgement.census && stops_every_strict_job(finding, *judgement.census)) {
            finding.severity = Severity::failure;
        } else if (finding.severity == Severity::failure) {
            soften(finding, facts);
        }
    }
    judge_upkeep(facts, judgement.findings);
    judge_beside_pyxis(facts, judgement.findings);
    apply_site_choices(judgement.findings, configuration.settings);
    return judgement;
}

void warn_of_strict(Findings& findings, const Facts& facts, const Configuration& configuration) {
    if (configuration.settings.mode < Mode::strict || has(findings, Severity::failure)) return;
    const Findings strict = judge_for_all_users(facts, configuration, true).findings;
    if (!has(strict, Severity::failure)) return;
    const Finding& reason = strict[0];
    findings.push_back(
        {Code::strict_would_refuse, reason.subject,
         "the mode strict refuses every job here, for " + name_of(reason.code),
         by_administrator("run `ib-preflight health --as-strict` for the fix, and let that command "
                          "decide whether the node is drained"),
         reason.message});
    apply_site_choices(findings, configuration.settings);
}

// The word that could not be read may be the very one that excuses a fault, on every node.
void doubt_failures(Findings& findings, const Configuration& configuration) {
    for (Finding& finding : findings) {
        finding.severity = std::max(finding.severity, Severity::unknown);
        if (finding.code == Code::config_invalid && probe_in_doubt(configuration)) {
            finding.severity = Severity::unknown;  // nothing was checked
        }
    }
}

}  // namespace

Judgement judge_fitness(const Facts& facts, const Configuration& configuration, bool as_strict) {
    Judgement judgement = judge_for_all_users(facts, configuration, as_strict);
    if (!configuration.problems.empty()) {
        doubt_failures(judgement.findings, configuration);
    } else if (!as_strict) {
        warn_of_strict(judgement.findings, facts, configuration);
    }
    return judgement;
}

bool is_reason_to_drain(const Finding& finding, const Occasion& occasion) {
    if (finding.severity != Severity::failure || !finding.expects_repair) return false;
    switch (finding.code) {
        case Code::shm_low:
            return occasion.idle && !occasion.in_jobs_mounts;
        case Code::no_adapter:
        case Code::too_few_ports:
        case Code::driver_missing:
        case Code::uverbs_missing:
        case Code::device_node_missing:
        case Code::port_down:
        case Code::no_subnet_manager:
        case Code::roce_no_address:
            return !occasion.just_booted;
        case Code::library_missing:
        case Code::provider_missing:
        case Code::probe_timeout:
        case Code::probe_crashed:
        case Code::open_failed:
        case Code::cq_failed:
        case Code::mr_failed:
        case Code::qp_failed:
        case Code::loopback_failed:
            return occasion.idle;
        default:
            return true;
    }
}

}  // namespace ibp
