#include "settings/plan.h"

namespace ibp {

bool probe_in_doubt(const Configuration& configuration) {
    return any(configuration.in_doubt, [](const std::string& key) {
        return one_of(key, {"probe", "ignore_devices", "timeout"});
    });
}

Plan make_plan(Configuration configuration, const std::string& asked, bool job_of_one_node) {
    Plan plan{std::move(configuration)};
    const Settings& settings = plan.settings();
    plan.mode = settings.mode;
    const auto mode = parse_mode(asked);
    if (mode && contains(settings.user_modes, *mode)) {
        plan.mode = *mode;
        plan.picked = true;
    } else if (!asked.empty()) {
        plan.complaint =
            (mode ? "the mode '" + name_of(*mode) + "' is not allowed here"
                  : "there is no mode '" + excerpt(asked) + "'") +
            "; allowed modes: " + join(split(names_of(settings.user_modes), ','), ", ");
    }
    const auto in_doubt = [&](const char* key) {
        return contains(plan.configuration.in_doubt, key);
    };
    const bool spared =
        probe_in_doubt(plan.configuration) ||
        (job_of_one_node && (settings.check_jobs != JobChoice::all || in_doubt("check_jobs")));
    plan.checks = plan.mode != Mode::off && (plan.picked || !spared);
    // With no check, this does nothing but log the typo, which `off` would hide.
    if (plan.mode == Mode::off && !plan.picked && in_doubt("mode")) plan.mode = Mode::observe;
    return plan;
}

void apply_site_choices(Findings& findings, const Settings& settings) {
    const auto ignored = [&](const Finding& finding) { return settings.ignores(finding.code); };
    findings.erase(std::remove_if(findings.begin(), findings.end(), ignored), findings.end());
    for (Finding& finding : findings) {
        if (finding.severity == Severity::warning && contains(settings.fail, finding.code)) {
            finding.severity = Severity::failure;
        }
    }
    std::stable_sort(findings.begin(), findings.end(),
                     [](const Finding& a, const Finding& b) { return a.severity < b.severity; });
}

void add_invalid_settings(Findings& findings, const Configuration& configuration) {
    for (const Problem& problem : configuration.problems) {
        findings.push_back(
            {Code::config_invalid,
             {Subject::file, {problem.where}},
             problem.where + ": " + problem.what,
             by_administrator("correct it, then confirm with `ib-preflight config`")});
    }
}

Finding unfinished_probe(const Subject& subject, const std::string& doing, const std::string& cause,
                         Milliseconds time_allowed) {
    if (cause.empty()) {
        return {Code::probe_timeout, subject,
                "the probe gave no answer within " + thousandths(time_allowed.count()) +
                    " s, while " + doing,
                by_administrator("look in `dmesg` for a hung driver or firmware; on a node that is "
                                 "only slow, raise the setting timeout")};
    }
    return {Code::probe_crashed, subject, "the probe did not finish " + doing,
            by_administrator("run `ib-preflight check` on the node, and look in `dmesg` for a "
                             "crash or an out-of-memory kill"),
            cause};
}

}  // namespace ibp
