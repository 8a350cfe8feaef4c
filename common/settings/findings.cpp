#include "settings/findings.h"

namespace ibp {

void apply_site_choices(Findings& findings, const Settings& settings) {
    remove_where(findings, [&](const Finding& finding) { return settings.ignores(finding.code); });
    for (Finding& finding : findings) {
        if (finding.severity == Severity::warning && contains(settings.fail, finding.code)) {
            finding.severity = Severity::failure;
        }
    }
    sort_by(findings, &Finding::severity);
}

void add_invalid_settings(Findings& findings, const Configuration& configuration) {
    for (const Problem& problem : configuration.problems) {
        findings.push_back(
            {Code::config_invalid, about_file(problem.where), problem.where + ": " + problem.what,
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
