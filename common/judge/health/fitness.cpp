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
    const InHealth rule = entry_of(finding.code).in_health;
    const std::string origin = facts.limits.value_or(Limits()).origin.program;
    if (rule == InHealth::warning) {
        finding.severity = Severity::warning;
    } else if (rule == InHealth::if_schedulers_limit && !one_of(origin, {"slurmd", "pbs_mom"})) {
        finding.severity = any_adapter(stopped) ? Severity::unknown : Severity::warning;
    } else if (rule == InHealth::if_for_all_users && any_adapter(open_to_others)) {
        finding.severity = Severity::unknown;
        finding.remedy =
            by_administrator("set health_user to a user who is meant to have the device");
    }
}

// Of the faults that plain `health` does not fail, those for which `strict` refuses every job here.
bool stops_every_strict_job(const Finding& finding, const Census& census) {
    if (finding.severity == Severity::unknown) return true;
    // An active sibling shows that the subnet manager is not down for every node at once.
    return finding.severity == Severity::failure && finding.code == Code::no_subnet_manager &&
           any(census.ports, [](const PortView& view) {
               return view.counts_and_is_active() && !view.ethernet();
           });
}

Finding not_enforced(const std::string& file, const std::string& message, const Remedy& remedy) {
    return {Code::not_enforced, about_file(file), message, remedy};
}

// What is wrong with ib-preflight's own setup.
void judge_upkeep(const Facts& facts, Findings& findings) {
    if (facts.switched_off) {
        const std::string path = "/etc/ib-preflight.off";
        findings.push_back(not_enforced(
            path, "no job is checked or has its limits raised while " + path + " exists",
            by_administrator("unless that is meant, remove it", {"rm " + path})));
    }
    const PluginUse plugin = facts.survey ? facts.survey->plugin : PluginUse();
    if (const std::string& path = plugin.unused; !path.empty()) {
        findings.push_back(not_enforced(
            path, "the Slurm plugin is installed, but " + path + " does not load it",
            by_administrator("unless that is meant, enable it as ib_preflight(8) shows")));
    }
    if (plugin.fails_to_load) {
        findings.push_back(not_enforced(
            "ib_preflight.so", "the Slurm plugin is enabled, but this Slurm cannot load it",
            by_administrator("install the plugin that was built for this release "
                             "of Slurm; `srun -vv --help` may say more")));
    }
    if (!facts.history_error.empty()) {
        findings.push_back(
            {Code::history_lost, about_file("state_dir"),
             "the history of link faults is incomplete, so some may be missed",
             by_administrator("run `health` as root, with state_dir on a local disk that has room "
                              "and that only root can write"),
             facts.history_error});
    }
}

// Where jobs can bring their libibverbs in an image, the host need not have one.
void judge_beside_pyxis(const Facts& facts, Findings& findings) {
    if (!facts.survey || facts.survey->plugin.pyxis.empty()) return;
    for (Finding& finding : findings) {
        if (!is_of_libibverbs(finding.code)) continue;
        finding.severity = std::max(finding.severity, Severity::warning);
        finding.message += ", so only jobs whose image has it can use RDMA here";
    }

    const std::string& pyxis = facts.survey->plugin.pyxis;
    const std::string& ours = facts.survey->plugin.before_pyxis;
    if (ours.empty()) return;
    const std::string folder = ours.substr(0, ours.rfind('/') + 1);
    const std::string renamed = folder + "zz-ib-preflight.conf";
    const bool renaming_helps = ours == folder + "ib-preflight.conf" && ours < pyxis &&
                                starts_with(pyxis, folder) && pyxis < renamed;
    findings.push_back(not_enforced(
        ours, "container images go unchecked, since " + ours + " loads the plugin before pyxis",
        renaming_helps ? by_administrator("rename it, so that it sorts after " + pyxis,
                                          {"mv " + shell_word(ours) + " " + shell_word(renamed)})
                       : by_administrator("have Slurm read that line after pyxis's in " + pyxis)));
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
    constexpr std::array may_end_after_boot{Code::no_adapter,          Code::too_few_ports,
                                            Code::driver_missing,      Code::uverbs_missing,
                                            Code::device_node_missing, Code::port_down,
                                            Code::no_subnet_manager,   Code::roce_no_address};
    constexpr std::array may_come_from_load{
        Code::library_missing, Code::provider_missing, Code::probe_timeout,
        Code::probe_crashed,   Code::open_failed,      Code::cq_failed,
        Code::mr_failed,       Code::qp_failed,        Code::loopback_failed};
    if (finding.severity != Severity::failure || !finding.expects_repair) return false;
    if (finding.code == Code::shm_low) return occasion.idle && !occasion.in_jobs_mounts;
    if (contains(may_end_after_boot, finding.code)) return !occasion.just_booted;
    return occasion.idle || !contains(may_come_from_load, finding.code);
}

}  // namespace ibp
